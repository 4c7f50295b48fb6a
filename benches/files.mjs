// The page's memory and time on users' files, on Linux: node benches/files.mjs FILE…

import { readFileSync } from "node:fs";
import { choose, launch, serve } from "../tests/browser/harness.mjs";

const ROUNDS = 4;
const [site, browser] = await Promise.all([serve(), launch()]);
const page = await browser.newPage();

async function load() {
  await page.goto(site.address, { waitUntil: "networkidle" });
  await page.evaluate(() => {
    addEventListener("change", () => (window.dropped = performance.now()), { capture: true });
    const results = document.querySelector("#results");
    new MutationObserver(() => (window.ended = performance.now())).observe(results, { attributeFilter: ["data-state"] });
  });
}

/** Resolves to the seconds until the posterior has settled. */
async function drop() {
  if ((await choose(page, ...process.argv.slice(2))) !== "done") throw new Error(await page.textContent("#message"));
  return page.evaluate(() => ((window.ended - window.dropped) / 1000).toFixed(2));
}

await load();
const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
/** @type {(id: number, file: string, field: string) => number} */
const megabytes = (id, file, field) => readFileSync(`/proc/${id}/${file}`, "utf8").match(`${field}:\\s+(\\d+)`)[1] * 1.024e-3;
// Processes share their code, which this counts once.
const whole = () => processInfo.reduce((sum, { id }) => sum + megabytes(id, "smaps_rollup", "Pss"), 0);
const samples = [whole()];
const watch = setInterval(() => samples.push(whole()), 50);
await drop();
clearInterval(watch);
const tabs = processInfo.filter(({ type }) => type === "renderer").map(({ id }) => megabytes(id, "status", "VmHWM"));
console.log(`the tab's peak, with its worker: ${Math.max(...tabs).toFixed(0)} MB`);
console.log(`all of Chromium: ${samples[0].toFixed(0)} MB before the drop, ${Math.max(...samples).toFixed(0)} MB at the peak`);

// Watching takes time of its own, so the page is timed afresh.
await load();
const seconds = [];
for (let round = 0; round < ROUNDS; round++) seconds.push(await drop());
console.log(`seconds from the drop to the settled posterior, the first on a fresh page: ${seconds.join(", ")}`);
await browser.close();
