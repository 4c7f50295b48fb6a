// The page's recalibration, from the choice of a folder to the verdict: node benches/recalibration.mjs FOLDER MODEL…

import { launch, recalibrate, serve } from "../tests/browser/harness.mjs";

const [folder, ...models] = process.argv.slice(2);
const [browser, site] = await Promise.all([launch(), serve()]);
for (const model of models) {
  const page = await browser.newPage();
  await page.goto(`${site.address}#model=${model}&device=cpu`);
  const state = await recalibrate(page, () => page.setInputFiles("#set-folder", folder));
  console.log(`${model}: ${await page.textContent("#set-status")} ${await page.textContent(state === "done" ? "#verdict" : "#set-message")}`);
  await page.close();
}
await browser.close();
