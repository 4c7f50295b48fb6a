import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { assertSamePosterior, infer, scratch } from "./command.mjs";
import { choose, download, EXAMPLE, run } from "./harness.mjs";
import { inPage, site } from "./page.mjs";

const stack = readFileSync(EXAMPLE);
const HEADER = stack.length - 2 * 128 * 128 * 20;

function edited(edit) {
  const buffer = Buffer.from(stack);
  edit(buffer);
  return buffer;
}

inPage("a chosen stack gives the command line's posterior, for under 3.8 MB", "#seed=7", async (page) => {
  assert.equal(await page.getAttribute("#results", "data-state"), "idle");
  assert.equal(await choose(page, EXAMPLE), "done");
  const result = await assertSamePosterior(page, infer("--seed", "7"));
  assert.ok(result.converged && result.limit_error < 0.03);
  assert.equal(result.model.name, "general");
  assert.match(await page.textContent("#status"), /on the CPU\./);
  assert.equal(page.workers().length, 1);
  assert.ok(![...site.served.keys()].some((name) => name.includes("gpu")));
  const bytes = [...site.served.values()].reduce((sum, file) => sum + gzipSync(file).length, 0);
  console.log(`gzipped bytes before the first result: ${bytes}`);
  assert.ok(bytes < 3.8e6);
});

inPage("the fragment sets the model and the draws, whatever the number of workers", "#model=paper-flipout&draws=45&threads=3", async (page) => {
  assert.equal(await choose(page, EXAMPLE), "done");
  await assertSamePosterior(page, infer("--model", "paper-flipout", "--draws", "45"));
  assert.match(await page.textContent("#status"), /with 3 workers.*no WebGPU adapter/);
  await page.click(".settings summary");
  await page.getByLabel("Seed").fill("3");
  assert.equal(await run(page, () => page.keyboard.press("Enter")), "done");
  await assertSamePosterior(page, infer("--model", "paper-flipout", "--draws", "45", "--seed", "3"));
  assert.equal(await run(page, () => page.evaluate(() => (location.hash = "draws=<b>many</b>"))), "error");
  assert.match(await page.textContent("#message"), /draws is “<b>many<\/b>”/);
});

inPage("the downloads are the command line's files", "#draws=32", async (page) => {
  const folder = scratch();
  infer("--draws", "32", "--out", folder);
  await choose(page, EXAMPLE);
  const ours = (name) => readFileSync(join(folder, name));
  const blanked = (bytes) => bytes.toString().replace(/[\d.]+/g, "0");
  assert.equal(blanked(await download(page, "#download-latex")), blanked(ours("table.tex")));
  const [found, expected] = [await download(page, "#download-npy"), ours("samples.npy")];
  assert.equal(found.length, expected.length);
  assert.ok(Math.abs(found.readDoubleLE(found.length - 8) - expected.readDoubleLE(found.length - 8)) < 1e-4);
  const chain = await download(page, "#download-getdist");
  assert.ok(chain.includes(ours("chain.paramnames")) && chain.includes(ours("chain.ranges")) && chain.includes("chain.txt"));
  assert.match((await download(page, "#download-svg")).toString(), /^<svg width="720".*σ₈/s);
  assert.deepEqual((await download(page, "#download-png")).subarray(0, 24), ours("corner.png").subarray(0, 24));
  assert.equal(blanked(await download(page, "#download-history-csv")), blanked(ours("history.csv")));
  assert.match((await download(page, "#download-history-svg")).toString(), /^<svg width="720".*midpoint/s);
  assert.deepEqual((await download(page, "#download-history-png")).subarray(0, 24), ours("history.png").subarray(0, 24));
  const tau = (await page.textContent("#derived tbody tr:last-child td")).split(" ± ").map(Number);
  assert.ok(Math.abs(tau[0] - JSON.parse(ours("result.json")).tau.mean) < 0.1 * tau[1], `${tau}`);
});

inPage("every example works from the keyboard, and holds its truth", "", async (page) => {
  await page.waitForSelector("#results");
  for (const id of ["tab-infer", "tab-recalibrate", "tab-validate", "map-input"]) {
    await page.keyboard.press("Tab");
    assert.equal(await page.evaluate(() => document.activeElement.id), id);
  }
  for (let example = 0; example < 3; example++) {
    await page.keyboard.press("Tab");
    assert.equal(await run(page, () => page.keyboard.press("Enter")), "done");
    const rows = await page.locator("#intervals tbody tr").allInnerTexts();
    assert.equal(rows.length, 4);
    for (const row of rows) {
      const [low, high, truth] = row.match(/[\d.]+/g).slice(-3).map(Number);
      assert.ok(low <= truth && truth <= high, row);
    }
  }
  const picture = () => page.locator(".map canvas").evaluate((canvas) => canvas.toDataURL());
  const before = await picture();
  for (const key of ["Tab", "Tab", "End"]) await page.keyboard.press(key);
  await page.getByText("z = 12.00").waitFor();
  assert.notEqual(await picture(), before);
});

inPage("on a phone nothing overflows, and the figure has the screen's pixels", "#draws=32", async (page) => {
  assert.equal(await run(page, () => page.tap(".example")), "done");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  assert.equal(await page.locator("#corner").evaluate((canvas) => canvas.width / canvas.clientWidth), 3);
}, { viewport: { width: 390, height: 844 }, deviceScaleFactor: 3, hasTouch: true, isMobile: true });

inPage("an unusable file gets its cause, and a drop works afterwards", "#draws=32", async (page) => {
  const cases = [
    [stack.subarray(0, 100_000), /truncated/],
    [edited((buffer) => buffer.write("(8,8,128,20)  ", buffer.indexOf("(128, 128, 20"))), /shape is \[8, 8, 128, 20\]/],
    [edited((buffer) => buffer.writeUInt16LE(0x7e00, HEADER + 42)), /NaN.*\[0, 1, 1\]/],
    [Buffer.from("z,brightness\n6,20\n"), /not a NumPy/],
    [Buffer.alloc(0), /empty/],
  ];
  for (const [buffer, cause] of cases) {
    assert.equal(await choose(page, { name: "<i>bad.npy", buffer }), "error");
    assert.match(await page.textContent("#message"), cause);
    assert.match(await page.textContent("#message"), /^<i>bad.npy/);
  }
  const dataTransfer = await page.evaluateHandle(async () => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([await (await fetch("examples/paper-table-6.npy")).blob()], "dropped.npy"));
    return transfer;
  });
  assert.equal(await run(page, () => page.dispatchEvent("footer", "drop", { dataTransfer })), "done");
  assert.equal(await page.textContent("#map-title"), "dropped.npy");
});

inPage("a map of the wrong kind is refused, and marked if shown anyway", "#draws=32", async (page) => {
  const absorption = edited((buffer) => {
    for (let at = HEADER + 1; at < buffer.length; at += 2) buffer[at] |= 0x80;
  });
  assert.equal(await choose(page, { name: "absorption.npy", buffer: absorption }), "refused");
  assert.match(await page.textContent("#message"), /below zero/);
  assert.equal(await page.locator("#intervals").count(), 0);
  assert.equal(await run(page, () => page.click("#show-anyway")), "done");
  assert.match(await page.textContent("#results"), /Not valid/);
  assert.match((await download(page, "#download-svg")).toString(), /Not valid/);
});

inPage("a long run shows its figure early, and can be cancelled or replaced", "#model=paper&draws=100000", async (page) => {
  await page.click(".example");
  await page.waitForSelector("#corner");
  assert.equal(await page.getAttribute("#results", "data-state"), "running");
  assert.ok(await page.isDisabled("#download-json"));
  assert.equal(await run(page, () => page.getByRole("button", { name: "Cancel" }).click()), "idle");
  assert.equal(await page.locator("#corner").count(), 0);

  await page.locator(".example").last().click();
  await page.waitForSelector("#corner");
  await page.setInputFiles("#map-input", EXAMPLE);
  assert.equal(await run(page, () => page.evaluate(() => (location.hash = "model=paper&draws=40"))), "done");
  await assertSamePosterior(page, infer("--model", "paper", "--draws", "40"));
});

inPage("asking for a GPU that isn't there is an error", "#device=gpu", async (page) => {
  assert.equal(await choose(page, EXAMPLE), "error");
  assert.match(await page.textContent("#message"), /no WebGPU adapter/);
});

inPage("a model that fails to load is reported, and tried again", "#draws=32", async (page) => {
  await page.route("**/models/**", (route) => route.fulfill({ status: 404 }));
  await page.reload();
  assert.equal(await choose(page, EXAMPLE), "error");
  assert.match(await page.textContent("#message"), /HTTP 404/);
  await page.unrouteAll();
  assert.equal(await run(page, () => page.click("#run")), "done");
});
