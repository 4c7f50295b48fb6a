import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { assertSamePosterior, command, inferFrom, scratch } from "./command.mjs";
import { choose, download, ROOT, validate } from "./harness.mjs";
import { inPage, site } from "./page.mjs";

const REAL = join(ROOT, "www/validation/real-v3.zip");
const SHIFTED = join(ROOT, "www/examples/shifted-labels.zip");

/** @param {string} text @returns {number[]} */
const numbers = (text) => text.replaceAll("−", "-").match(/-?\d+\.\d+/g).map(Number);

inPage("one button recomputes the headline table as the command line does", "#draws=4", async (page) => {
  await page.click("#tab-validate");
  assert.ok(!site.served.has("validation/real-v3.zip"));
  const finished = validate(page, () => page.click("#validate-real"));
  await page.waitForSelector("#validation[data-state=running] #headline");
  assert.doesNotMatch(await page.textContent("#headline tbody"), /lower|higher/);
  assert.equal(await page.locator("#calibration").count(), 0);
  assert.equal(await finished, "done");
  assert.ok(site.served.get("validation/real-v3.zip").length < 25e6);

  const rows = page.locator("#headline tbody tr");
  const names = await rows.locator("th").allTextContents();
  assert.deepEqual(names, ["general", "paper", "paper-maf", "paper-nvp", "paper-flipout", "paper-dropout"]);
  for (const name of ["general", "paper-nvp", "paper-dropout"]) {
    const expected = command("evaluate", REAL, "--model", name, "--draws", "4");
    const [nll, error] = numbers(await rows.nth(names.indexOf(name)).locator("td").first().innerText());
    assert.ok(Math.abs(nll - expected.nll) < 0.011 && Math.abs(error - expected.errors.nll) < 0.011, `${name}: ${nll} ± ${error}`);
  }
  assert.match(await rows.first().innerText(), /lower/);
  assert.match(await page.textContent("#calibration"), /20 boxes could miss/);
  await page.selectOption("#detail-model", "1");
  assert.equal(await page.locator("#validation .finding").count(), 5);
  const report = String(await download(page, "#download-report"));
  assert.ok(report.includes("The model paper (") && report.split("<svg").length === 5);
});

inPage("a user's set is judged only if it has boxes enough, and a fresh one can be simulated", "#draws=4", async (page) => {
  assert.equal(await validate(page, () => page.setInputFiles("#validate-input", SHIFTED)), "error");
  assert.match(await page.textContent("#validation-message"), /outside the prior/);
  const folder = scratch();
  execFileSync("python3", ["-m", "zipfile", "-e", REAL, folder]);
  const table = readFileSync(join(folder, "labels.csv"), "utf8").trim().split(/\r?\n/);
  writeFileSync(join(folder, "labels.csv"), table.slice(0, 9).join("\n"));
  assert.equal(await validate(page, () => page.setInputFiles("#validate-folder", folder)), "done");
  assert.match(await page.textContent("#calibration"), /too few boxes/);
  assert.equal(await page.getByText("no verdict from 8 boxes").count(), 5);

  const dimmed = table.slice(0, 39).map((row, i) => (i ? row.replace(",0.022,", ",0.0235,") : row));
  writeFileSync(join(folder, "labels.csv"), dimmed.join("\n"));
  assert.equal(await validate(page, () => page.setInputFiles("#validate-folder", folder)), "done");
  assert.match(await page.textContent("#calibration"), /not calibrated/);

  assert.equal(await validate(page, () => page.click("#validate-fresh")), "done");
  const totals = await page.textContent("#totals");
  assert.ok(totals.includes("80 maps from 20 boxes") && numbers(totals)[0] < -3, totals);
});

/** A square float32 array as a .npy file. @param {number} side @param {(cell: number) => number} value @returns {Buffer} */
function npy(side, value) {
  const header = `{'descr': '<f4', 'fortran_order': False, 'shape': (${side}, ${side}), }`.padEnd(117) + "\n";
  const cells = Float32Array.from({ length: side * side }, (_, cell) => value(cell));
  return Buffer.concat([Buffer.from("\x93NUMPY\x01\x00\x76\x00" + header, "latin1"), Buffer.from(cells.buffer)]);
}

inPage("a model of a user's own three parameters opens with its labels", "", async (page) => {
  const [folder, rows] = [scratch(), ["file,level,tilt,ripple"]];
  const [set, model, recipe] = ["set", "waves.safetensors", "waves.toml"].map((name) => join(folder, name));
  mkdirSync(set);
  for (let map = 0; map < 200; map++) {
    const [level, tilt, ripple] = [0.618034, 0.414214, 0.732051].map((step) => (map * step) % 1);
    const value = (cell) => level + (tilt * (cell % 12)) / 12 + ripple * Math.sin(cell) + 0.2 * Math.sin(cell * cell + map);
    writeFileSync(join(set, `${map}.npy`), npy(12, value));
    rows.push([`${map}.npy`, level, tilt, ripple].join());
  }
  writeFileSync(join(set, "labels.csv"), rows.join("\n"));
  const parameters = [["level", "μ₀"], ["tilt", "<i>tilt"], ["ripple", "A"]];
  writeFileSync(recipe, "steps = 100\n" + parameters.map(([name, label]) => `[[parameters]]\nname = "${name}"\nlabel = "${label}"\n`).join(""));
  command("train", set, "--recipe", recipe, "--out", model);

  await page.setInputFiles("#map-input", model);
  await page.getByText("Model: waves").waitFor();
  assert.equal(await choose(page, join(set, "7.npy")), "done");
  assert.deepEqual(await page.locator("#intervals tbody th").allTextContents(), parameters.map((each) => each[1]));
  assert.doesNotMatch(await page.innerText("main:not([hidden])"), /mK|Mpc|z = /);
  await assertSamePosterior(page, inferFrom(join(set, "7.npy"), "--model", model));
  assert.equal(await validate(page, () => page.click("#validate-fresh")), "error");
  assert.match(await page.textContent("#validation-message"), /not the simulator's/);
  assert.equal(await validate(page, () => page.setInputFiles("#validate-folder", set)), "done");
  assert.equal(await page.locator("#scores tbody tr").count(), 3);
});
