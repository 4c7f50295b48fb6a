// The page's time and memory on users' files, on Linux: node benches/files.mjs FILE…

import { readFileSync } from "node:fs";
import { choose, launch, serve } from "../tests/browser/harness.mjs";

const ROUNDS = 5;
const [site, browser] = await Promise.all([serve(), launch()]);
const page = await browser.newPage();
await page.goto(site.address, { waitUntil: "networkidle" });
const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");

/** @type {(id: number, file: string, field: string) => number} */
const megabytes = (id, file, field) => readFileSync(`/proc/${id}/${file}`, "utf8").match(`${field}:\\s+(\\d+)`)[1] * 1.024e-3;
// Processes share their code, which this counts once.
const whole = () => processInfo.reduce((sum, { id }) => sum + megabytes(id, "smaps_rollup", "Pss"), 0);

const [idle, seconds] = [whole(), []];
let peak = idle;
for (let round = 0; round < ROUNDS; round++) {
  // Sampling takes time of its own, so only the last round is watched.
  const watch = round === ROUNDS - 1 && setInterval(() => (peak = Math.max(peak, whole())), 20);
  await page.evaluate(() => {
    addEventListener("change", () => (window.dropped = performance.now()), { capture: true, once: true });
    const results = document.querySelector("#results");
    new MutationObserver(() => (window.ended = performance.now())).observe(results, { attributeFilter: ["data-state"] });
  });
  const state = await choose(page, ...process.argv.slice(2));
  if (state !== "done") throw new Error(await page.textContent("#message"));
  clearInterval(watch);
  if (!watch) seconds.push(await page.evaluate(() => ((window.ended - window.dropped) / 1000).toFixed(2)));
}
const tab = Math.max(...processInfo.filter(({ type }) => type === "renderer").map(({ id }) => megabytes(id, "status", "VmHWM")));
console.log(`seconds from the drop to the settled posterior: ${seconds.join(", ")}`);
console.log(`the tab's peak, with its workers: ${tab.toFixed(0)} MB`);
console.log(`all of Chromium: ${idle.toFixed(0)} MB idle, ${Math.max(peak, whole()).toFixed(0)} MB at the peak`);
await browser.close();
