// Serves the built site from a subfolder with no special headers, and drives it in Chromium.

import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const EXAMPLE = join(ROOT, "www/examples/paper-table-6.npy");
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".mjs": "text/javascript", ".css": "text/css", ".wasm": "application/wasm", ".svg": "image/svg+xml" };

/** Serves `folder` at `address`, on loopback. `served` maps each file sent to its bytes, and `online` can be unset. */
export async function serve(folder = join(ROOT, "dist"), headers = {}) {
  const site = { served: new Map(), online: true };
  const server = createServer(async (request, response) => {
    if (!site.online) return request.destroy();
    const path = new URL(request.url, "http://localhost").pathname.match(/^\/some\/folder\/(.*)/)?.[1];
    const name = path || "index.html";
    const bytes = path === undefined ? null : await readFile(join(folder, name)).catch(() => null);
    if (bytes) site.served.set(name, bytes);
    response.writeHead(bytes ? 200 : 404, { "content-type": TYPES[extname(name)] ?? "text/plain", ...headers }).end(bytes);
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  server.unref();
  return Object.assign(site, { address: `http://127.0.0.1:${server.address().port}/some/folder/` });
}

/** Without `webgpu`, Chromium offers no adapter. With it, and no GPU, it offers a software one. */
export function launch({ webgpu = false } = {}) {
  return chromium.launch({ executablePath: process.env.CHROMIUM, args: webgpu ? ["--enable-unsafe-webgpu"] : [] });
}

/** Does `action`, and resolves to the state in which the run that it starts ends. */
export async function run(page, action, panel = "#results") {
  const watch = await page.locator(panel).evaluateHandle((results) => ({
    ended: new Promise((resolve) => {
      const ended = () => results.dataset.state !== "running" && resolve(results.dataset.state);
      new MutationObserver(ended).observe(results, { attributeFilter: ["data-state"] });
    }),
  }));
  await action();
  return watch.evaluate(({ ended }) => ended);
}

/** Each file is a path, or `{ name, buffer }`. */
export function choose(page, ...files) {
  const typed = (file) => (file.buffer ? { mimeType: "application/octet-stream", ...file } : file);
  return run(page, () => page.setInputFiles("#map-input", files.map(typed)));
}

export async function download(page, button) {
  const [file] = await Promise.all([page.waitForEvent("download"), page.click(button)]);
  return readFile(await file.path());
}

/** Resolves to the state in which a page that has just been opened comes to rest. */
export async function settled(page) {
  return (await page.waitForSelector("#results:not([data-state=running], [data-state=idle])")).getAttribute("data-state");
}

/** Does `action` in the view for recalibration, and resolves to the state in which that ends. */
export async function recalibrate(page, action) {
  await page.click("#tab-recalibrate");
  return run(page, action, "#recalibration");
}

/** The same in the view for validation. */
export async function validate(page, action) {
  await page.click("#tab-validate");
  return run(page, action, "#validation");
}
