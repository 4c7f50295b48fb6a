// The page beside onnxruntime-web, in one Chromium: node benches/browser.mjs MODEL.onnx [cpu] [gpu]
//
// Our time is a user's: from the click to the finished figure, with fresh weights in every draw. The
// peer's is its bare forward passes, with fixed weights and cross-origin isolation for its threads.

import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { choose, EXAMPLE, launch, ROOT, run, serve } from "../tests/browser/harness.mjs";

const [modelPath, ...chosen] = process.argv.slice(2);
const ROUNDS = 3;
const isolated = { "cross-origin-opener-policy": "same-origin", "cross-origin-embedder-policy": "require-corp" };
const [site, peerSite] = await Promise.all([serve(), serve(join(ROOT, "benches/node_modules/onnxruntime-web"), isolated)]);
const browser = await launch({ webgpu: true });

/** @typedef {() => Promise<number>} Trial Resolves to passes a second. */

/** @type {(device: string, draws: number) => Promise<Trial>} */
async function ours(device, draws) {
  const page = await browser.newPage();
  await page.goto(`${site.address}#model=paper&device=${device}&draws=${draws}`);
  await choose(page, EXAMPLE);
  return async () => {
    const start = performance.now();
    await run(page, () => page.locator("#run").dispatchEvent("click"));
    const [seconds, status] = [(performance.now() - start) / 1000, await page.textContent("#status")];
    if (!status.includes(device === "gpu" ? "on WebGPU" : "on the CPU")) throw new Error(status);
    return draws / seconds;
  };
}

/** @type {(device: string, passes: number) => Promise<Trial>} */
async function theirs(device, passes) {
  const page = await browser.newPage();
  await page.goto(`${peerSite.address}package.json`);
  const setup = { device, threads: availableParallelism(), model: readFileSync(modelPath).toString("base64") };
  const pass = await page.evaluateHandle(async ({ device, threads, model }) => {
    const ort = await import(device === "gpu" ? "./dist/ort.webgpu.min.mjs" : "./dist/ort.wasm.min.mjs");
    ort.env.wasm.numThreads = threads;
    const bytes = Uint8Array.from(atob(model), (character) => character.charCodeAt(0));
    const session = await ort.InferenceSession.create(bytes, { executionProviders: [device === "gpu" ? "webgpu" : "wasm"] });
    const map = new ort.Tensor(new Float32Array(20 * 128 * 128).map(Math.random), [1, 20, 128, 128]);
    await session.run({ map });
    return () => session.run({ map });
  }, setup);
  return () =>
    pass.evaluate(async (pass, passes) => {
      const start = performance.now();
      for (let i = 0; i < passes; i++) await pass();
      return (1000 * passes) / (performance.now() - start);
    }, passes);
}

const probe = await browser.newPage();
await probe.goto(`${peerSite.address}package.json`);
const adapter = await probe.evaluate(async () => {
  const { vendor, architecture, isFallbackAdapter } = (await navigator.gpu.requestAdapter()).info;
  return { name: `${vendor} ${architecture}`, software: isFallbackAdapter };
});
const cases = {
  cpu: { title: `CPU, ${availableParallelism()} cores`, draws: 3500, passes: 300 },
  gpu: adapter.software
    ? { title: `WebGPU on a software adapter (${adapter.name}), not a GPU`, draws: 4, passes: 2 }
    : { title: `WebGPU on ${adapter.name}`, draws: 3500, passes: 1000 },
};
for (const device of chosen.length ? chosen : Object.keys(cases)) {
  const { title, draws, passes } = cases[device];
  const trials = [await ours(device, draws), await theirs(device, passes)];
  /** @type {number[][]} */
  const rates = [[], []];
  for (let i = 0; i < 2 * ROUNDS; i++) rates[i % 2].push(await trials[i % 2]());
  const [page, peer] = rates.map((each) => each.sort((a, b) => a - b)[ROUNDS >> 1]);
  console.log(`${title}: ${page.toPrecision(3)} draws a second; onnxruntime-web ${peer.toPrecision(3)}; ${(page / peer).toFixed(2)}×`);
}
await browser.close();
