import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { assertSamePosterior, command, infer, scratch } from "./command.mjs";
import { choose, download, EXAMPLE, recalibrate, ROOT, run, serve, settled } from "./harness.mjs";
import { inPage, site } from "./page.mjs";

const SET = join(ROOT, "www/examples/shifted-labels.zip");

/** The example set as a folder, with `edit` applied to the fields of each row of its table. */
function unpacked(edit) {
  const folder = scratch();
  execFileSync("python3", ["-m", "zipfile", "-e", SET, folder]);
  const [header, ...rows] = readFileSync(join(folder, "labels.csv"), "utf8").trim().split("\n");
  writeFileSync(join(folder, "labels.csv"), [header, ...edit(rows.map((row) => row.split(",")))].join("\n"));
  return folder;
}

inPage("a recalibration reaches a clean profile in a link and from a second origin, and survives a reload", "", async (page, open) => {
  assert.equal(await recalibrate(page, () => page.click("#example-set")), "done");
  const folder = scratch();
  const expected = command("calibrate", SET, "--out", join(folder, "theirs.safetensors")).scores.held_out_nll_mixture;
  const [before, after] = (await page.textContent("#verdict")).replaceAll("−", "-").match(/-?\d+\.\d+/g).map(Number);
  assert.ok(Math.abs(before - expected.before) < 0.1 && Math.abs(after - expected.after) < 0.1 && after < before - 5, `${before} ${after}`);
  assert.equal(await page.locator("#loss, #before-after, #coverage").count(), 3);

  const file = join(folder, "mine.safetensors");
  writeFileSync(file, await download(page, "#download-recalibrated"));
  await page.click("#share-recalibrated");
  const [link, result] = [await page.inputValue("#recalibrated-link"), infer("--model", file)];
  assert.ok(link.length < 8000, `${link.length}`);
  const host = await serve(folder, { "access-control-allow-origin": "*" });
  const hosted = command("share", file, "--site", site.address, "--hosted-at", `${host.address}mine.safetensors`).link;
  for (const [address, origin] of [[link, /inside the link.*shipped model general/], [hosted, /came from http.*has the hash/]]) {
    const colleague = await open(address);
    assert.match(await colleague.textContent("#model-origin"), origin);
    assert.equal(await choose(colleague, EXAMPLE), "done");
    await assertSamePosterior(colleague, result);
  }

  await page.reload();
  await page.click(".settings summary");
  await page.locator(".settings select").first().selectOption(`sha256:${result.model.sha256}`);
  await page.getByText("It is saved on this device.").waitFor();
  assert.equal(await choose(page, EXAMPLE), "done");
  await assertSamePosterior(page, result);
  await page.reload();
  assert.equal(await settled(page), "done");
  await assertSamePosterior(page, result);
});

inPage("a folder with a constant parameter is refused until that is frozen, and results then assume it", "", async (page) => {
  const folder = unpacked((rows) => rows.map((row) => row.with(1, "0.75")));
  assert.equal(await recalibrate(page, () => page.setInputFiles("#set-folder", folder)), "error");
  assert.match(await page.textContent("#set-message"), /sigma8 never varies/);
  await page.selectOption("#flow", "nvp");
  assert.equal(await recalibrate(page, () => page.click("#freeze")), "done");
  assert.match(await page.textContent("#new-prior"), /σ₈ = 0.75 \(assumed\)/);
  await page.click("#use-model");
  await page.getByText("It is saved on this device. It builds").waitFor();
  assert.equal(await choose(page, EXAMPLE), "done");
  assert.equal(await page.locator("#intervals tbody tr").count(), 3);
  assert.match(await page.textContent("#assumed"), /sigma8 = 0.75/);
});

inPage("a set that is unusable, or needs no help, says so, and a run can be cancelled", "", async (page) => {
  const cases = [
    [(rows) => rows.slice(0, 12), /at least 20 maps from 10 boxes, and this set has 12/],
    [(rows) => rows.with(3, rows[3].with(0, "<b>lost.npy")), /lists <b>lost.npy, which is missing/],
  ];
  for (const [edit, cause] of cases) {
    assert.equal(await recalibrate(page, () => page.setInputFiles("#set-folder", unpacked(edit))), "error");
    assert.match(await page.textContent("#set-message"), cause);
  }
  const unshifted = unpacked((rows) => rows.map((row) => row.with(3, row[3] / 1.5).with(4, row[4] - 0.3)));
  assert.equal(await recalibrate(page, () => page.setInputFiles("#set-folder", unshifted)), "done");
  assert.match(await page.textContent("#verdict"), /the original is kept/);
  assert.equal(await page.locator("#use-model").count(), 0);

  await page.setInputFiles("#set-input", SET);
  await page.waitForSelector("#recalibration[data-state=running] #loss");
  assert.equal(await run(page, () => page.click("#recalibrate"), "#recalibration"), "idle");
  while (page.workers().length > 1) await page.waitForTimeout(50);
});
