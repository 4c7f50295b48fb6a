// Without a GPU these run on Chromium's software adapter, so they make few draws.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { assertSamePosterior, infer } from "./command.mjs";
import { choose, EXAMPLE, launch, recalibrate, serve } from "./harness.mjs";

const browser = await launch({ webgpu: true });
after(() => browser.close());
const SLOW = { timeout: 300_000 };

/** `sabotage` runs in each worker before anything else. */
async function open(fragment, sabotage = () => {}) {
  const [page, site] = await Promise.all([browser.newPage({ serviceWorkers: "block" }), serve()]);
  await page.route(/\/worker\.js/, async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: `(${sabotage})();\n${await response.text()}` });
  });
  await page.goto(`${site.address}${fragment}&model=paper`);
  assert.equal(await choose(page, EXAMPLE), "done");
  return { page, site, status: await page.textContent("#status") };
}

test("WebGPU gives the command line's posterior, within the default limits", SLOW, async () => {
  const { page, status } = await open("#device=gpu&draws=3&seed=5", () => {
    const request = GPUAdapter.prototype.requestDevice;
    GPUAdapter.prototype.requestDevice = function (options) {
      return request.call(this, { ...options, requiredLimits: {} });
    };
  });
  assert.match(status, /on WebGPU/);
  assert.equal((await assertSamePosterior(page, infer("--model", "paper", "--draws", "3", "--seed", "5"))).device, "gpu");
});

test("by default only a real adapter is used, and only then is the GPU code loaded", SLOW, async () => {
  const { page, site, status } = await open("#draws=3");
  const real = await page.evaluate(async () => !(await navigator.gpu.requestAdapter()).info.isFallbackAdapter);
  assert.match(status, real ? /on WebGPU/ : /on the CPU.*software/);
  assert.equal([...site.served.keys()].some((name) => name.endsWith("gpu-worker_bg.wasm")), real);
});

test("a GPU that computes wrongly fails the self-check", SLOW, async () => {
  const { page, status } = await open("#device=gpu&draws=3", () => {
    const create = GPUDevice.prototype.createShaderModule;
    GPUDevice.prototype.createShaderModule = function (options) {
      return create.call(this, { ...options, code: options.code.replace("SLOPE = 0.3", "SLOPE = 0.29") });
    };
  });
  assert.match(status, /on the CPU.*self-check/);
  assert.equal((await assertSamePosterior(page, infer("--model", "paper", "--draws", "3"))).device, "cpu");
});

test("when the device is lost in mid-run, the CPU finishes the same posterior", SLOW, async () => {
  const { page, status } = await open("#device=gpu&draws=40", () => {
    // The first reply is to "prepare", and the second holds the first draw.
    const [request, post] = [GPUAdapter.prototype.requestDevice, postMessage];
    let [device, replies] = [null, 0];
    GPUAdapter.prototype.requestDevice = async function (options) {
      return (device = await request.call(this, options));
    };
    self.postMessage = (reply) => {
      post(reply);
      if (++replies === 2) device?.destroy();
    };
  });
  assert.match(status, /on the CPU.*WebGPU failed/);
  await assertSamePosterior(page, infer("--model", "paper", "--draws", "40"));
});

test("a GPU that claims to be real but is slow doesn't hold up a recalibration", SLOW, async () => {
  const [page, site] = await Promise.all([browser.newPage({ serviceWorkers: "block" }), serve()]);
  await page.addInitScript(() => Object.defineProperty(GPUAdapterInfo.prototype, "isFallbackAdapter", { value: false }));
  await page.goto(site.address);
  assert.equal(await recalibrate(page, () => page.click("#example-set")), "done");
  assert.match(await page.textContent("#verdict"), /Recalibration helped/);
  assert.ok([...site.served.keys()].some((name) => name.endsWith("gpu-worker_bg.wasm")));
  await page.close();
});
