// The files that users have, and the forms for what they don't say.

import assert from "node:assert/strict";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { assertSamePosterior, inferFrom } from "./command.mjs";
import { choose, EXAMPLE, ROOT, run } from "./harness.mjs";
import { inPage } from "./page.mjs";

const fixture = (name) => join(ROOT, "tests/fixtures/files", name);
const folder = mkdtempSync(join(tmpdir(), "reionflow-"));
after(() => rmSync(folder, { recursive: true }));

inPage("coeval boxes dropped together give the command line's posterior, at any slice", "", async (page) => {
  const files = [10, 7, 8].map((z) => fixture(`v3-coeval-z${z}.h5`));
  assert.equal(await choose(page, ...files), "done");
  await assertSamePosterior(page, inferFrom(...files));
  assert.equal(await page.textContent("#map-title"), "v3-coeval-z10.h5 and 2 more");
  assert.match(await page.textContent("#intervals"), /truth.*0\.810/s);
  assert.equal(await run(page, () => page.press("#slice", "ArrowRight")), "done");
  await assertSamePosterior(page, inferFrom(...files, "--slice", "1"));
  assert.match(await page.textContent("#assumed"), /plane 1 of the 2/);

  await page.click(".facts summary");
  assert.equal(await run(page, () => page.getByLabel("21cmFAST version").selectOption("4")), "error");
  assert.match(await page.textContent("#message"), /version is 3 in the file/);
  assert.equal(await choose(page, files[0]), "done");
});

inPage("the page asks for what a file doesn't say, and keeps the answers", "", async (page) => {
  // The example's slice at z = 6 + 6 × 10 / 19.
  const [stack, path] = [readFileSync(EXAMPLE), join(folder, "slice.npy")];
  const start = stack.length - 2 * 128 * 128 * 20;
  const header = stack.toString("latin1", 0, start).replace("(128, 128, 20)", "(128, 128)    ");
  const cells = Array.from({ length: 128 * 128 }, (_, i) => stack.subarray(start + 40 * i + 20).subarray(0, 2));
  writeFileSync(path, Buffer.concat([Buffer.from(header, "latin1"), ...cells]));

  assert.equal(await choose(page, path), "error");
  assert.deepEqual(await page.locator("#questions strong").allInnerTexts(), ["Redshifts", "Cell size, Mpc"]);
  await page.fill("#questions [name=redshifts]", "9.158");
  await page.fill("#questions [name=cell-size]", "<b>1,5");
  assert.equal(await run(page, () => page.keyboard.press("Enter")), "error");
  assert.match(await page.textContent("#message"), /"<b>1,5".*decimal point/);
  await page.fill("#questions [name=cell-size]", "1.5");
  assert.equal(await run(page, () => page.getByRole("button", { name: "Continue" }).click()), "done");
  const facts = [path, "--redshifts", "9.158", "--cell-size", "1.5"];
  await assertSamePosterior(page, inferFrom(...facts));

  await page.click(".facts summary");
  assert.equal(await run(page, () => page.getByLabel("Velocity gradient").selectOption("on")), "done");
  await assertSamePosterior(page, inferFrom(...facts, "--set", "gradient=on"));
});

inPage("other physics and mixed simulations are refused with the reason", "", async (page) => {
  assert.equal(await choose(page, fixture("v4-defaults.h5")), "refused");
  assert.match(await page.textContent("#message"), /SOURCE_MODEL is CHMF-SAMPLER and must be CONST-ION-EFF/);
  assert.equal(await choose(page, fixture("v3-coeval-z7.h5"), fixture("v4-coeval-z8.h5")), "refused");
  assert.match(await page.textContent("#message"), /not from one simulation/);
  assert.equal(await choose(page, fixture("absurd-chunks.h5")), "error");
  assert.match(await page.textContent("#message"), /chunks are over/);
});

inPage("a file larger than a worker's memory is read by byte range", "", async (page) => {
  const path = join(folder, "large.h5");
  copyFileSync(fixture("v4-coeval-z8.h5"), path);
  truncateSync(path, 5e9);
  assert.equal(await choose(page, path), "done");
  await assertSamePosterior(page, inferFrom(fixture("v4-coeval-z8.h5")));
});
