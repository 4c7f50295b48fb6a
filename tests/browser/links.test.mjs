import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { assertSamePosterior, infer, scratch } from "./command.mjs";
import { choose, download, EXAMPLE, ROOT, run, serve, settled } from "./harness.mjs";
import { inPage, site } from "./page.mjs";

const SHARED = { "access-control-allow-origin": "*" };

async function shared(page, button) {
  await page.click(button);
  return page.inputValue("#result-link");
}

inPage("a result travels without its map, with its failed checks, and says when it is cut", "#seed=5", async (page, open) => {
  await page.click(".settings summary");
  assert.equal(await choose(page, { name: "<i>map.npy", buffer: readFileSync(EXAMPLE) }), "done");
  await page.click(".facts summary");
  await page.fill("[name=h]", "0.72");
  assert.equal(await run(page, () => page.keyboard.press("Enter")), "refused");
  assert.equal(await run(page, () => page.click("#show-anyway")), "done");
  assert.ok(await page.isHidden("#share-run"));
  const [link, sent] = [await shared(page, "#share-result"), JSON.parse(await download(page, "#download-json"))];
  assert.ok(link.length <= 4000);

  const referee = await open(link);
  assert.equal(await settled(referee), "done");
  assert.equal((await assertSamePosterior(referee, sent)).map_sha256, infer().map_sha256);
  assert.match(await referee.textContent("#warning"), /Not valid.*h = 0.72/);
  assert.match(await referee.textContent("#subject"), /^<i>map.npy, with the model general/);
  assert.ok(await referee.isHidden("#download-npy"));
  assert.equal(await choose(referee, EXAMPLE), "done");
  assert.equal(await referee.locator("#warning").count(), 0);

  const cut = await open(link.slice(0, 998));
  assert.equal(await settled(cut), "error");
  assert.match(await cut.textContent("#message"), /cut short/);
});

inPage("a link runs an example or a hosted map again, and notices a changed map", "#seed=9&draws=40", async (page, open) => {
  await run(page, () => page.click(".example"));
  const [link, expected] = [await shared(page, "#share-run"), infer("--seed", "9", "--draws", "40")];
  assert.ok(link.includes(`model=sha256:${expected.model.sha256}`));
  const host = await serve(join(ROOT, "www/examples"), SHARED);
  const hosted = (name) => link.replace("example=paper-table-6", `map=${host.address}${name}.npy`);
  for (const address of [link, hosted("paper-table-6")]) {
    const referee = await open(address);
    assert.equal(await settled(referee), "done");
    await assertSamePosterior(referee, expected);
    assert.equal(await shared(referee, "#share-run"), address);
  }
  const cut = await open(link.slice(0, link.indexOf("&model")));
  assert.equal(await settled(cut), "error");
  assert.match(await cut.textContent("#message"), /cut short/);
  const other = await open(hosted("paper-table-2"));
  assert.equal(await settled(other), "error");
  assert.match(await other.textContent("#message"), /not the map that the link was made with/);
});

inPage("each way for a hosted model to fail has its own message, and its file can be dropped", "", async (page) => {
  const [folder, model] = [scratch(), readFileSync(join(ROOT, "models/paper-flipout.safetensors"))];
  const edited = (from, to) => Buffer.from(model.toString("latin1").replace(from, to), "latin1");
  writeFileSync(join(folder, "model"), model);
  writeFileSync(join(folder, "page"), "<!doctype html><title>Sign in</title>");
  writeFileSync(join(folder, "newer"), edited('format\\":1', 'format\\":9'));
  const [open, closed] = await Promise.all([serve(folder, SHARED), serve(folder)]);
  const endless = createServer((_, response) => {
    const pour = () => response.write(Buffer.alloc(1 << 22));
    response.writeHead(200, SHARED).on("drain", pour);
    pour();
  });
  await new Promise((listening) => endless.unref().listen(0, "127.0.0.1", listening));
  const cases = [
    [`${open.address}model&sha256=${"0".repeat(64)}`, /has changed since the link was made/],
    [`${open.address}model&sha256=17f02e`, /cut short/],
    [`${closed.address}model`, /blocked.*cross-origin/],
    [`${open.address}gone`, /no file at that address \(HTTP 404\)/],
    [`${open.address}page&sha256=${"0".repeat(64)}`, /a web page, not a model/],
    [`${open.address}newer`, /format 9.*update/],
    [`http://127.0.0.1:${endless.address().port}/`, /over 256 MiB/],
    ["http://model.test/model", /not an https address/],
    [`sha256:${"1".repeat(64)}`, /not on this device/],
  ];
  for (const [address, cause] of cases) {
    await page.evaluate((address) => (location.hash = `model=${address}`), address);
    await page.locator("#results[data-state=error] #message", { hasText: cause }).waitFor();
  }
  await page.setInputFiles("#map-input", { name: "a.safetensors", mimeType: "text/plain", buffer: edited("paper-flipout", "<b>strange</b") });
  await page.getByText("Model: <b>strange</b").waitFor();
  await page.reload();
  assert.deepEqual(await download(page, "#download-model"), edited("paper-flipout", "<b>strange</b"));
  await page.click("#share-model");
  await page.getByText("can't travel in a link").waitFor();
});

inPage("four posteriors are overlaid, kept over a reload and shared", "#draws=32", async (page, open) => {
  const names = (page) => page.locator(".entries input").evaluateAll((inputs) => inputs.map((input) => input.value));
  for (const example of await page.locator(".example").all()) {
    await run(page, () => example.click());
    await page.click("#compare-add");
  }
  await page.fill("#compare-link", site.address + infer("--model", "paper", "--draws", "32").link);
  await page.keyboard.press("Enter");
  await page.locator(".entries input").nth(3).fill("a <b> & c");
  await page.keyboard.press("Enter");
  await run(page, () => page.evaluate(() => (location.hash = "draws=33")));
  await page.click("#compare-add");
  await page.getByText("holds four results").waitFor();
  const [legend, svg] = [await names(page), (await download(page, "#download-comparison-svg")).toString()];
  assert.ok(legend.length === 4 && svg.includes("a &lt;b&gt; &amp; c") && svg.includes(legend[0]));

  await page.click("#share-comparison");
  const colleague = await open(await page.inputValue("#comparison-link"));
  await page.reload();
  for (const each of [page, colleague]) {
    await each.locator(".entries input").nth(3).waitFor();
    assert.deepEqual(await names(each), legend);
  }
});

inPage("after one visit the page works offline, and then takes a new release whole", "#draws=32", async (page) => {
  const folder = scratch();
  cpSync(join(ROOT, "dist"), folder, { recursive: true });
  const host = await serve(folder);
  const release = () => page.getAttribute("meta[name=release]", "content");
  const kept = (name) => page.waitForFunction((name) => (window.ready ??= (async () => {
    while (!(await caches.match(location.pathname, { cacheName: `${location.origin}${location.pathname} ${name}` }))) await new Promise((go) => setTimeout(go, 50));
    const worker = await navigator.serviceWorker.ready;
    while (worker.installing || worker.waiting || worker.active.state !== "activated") await new Promise((go) => setTimeout(go, 50));
    return true;
  })()), name);
  const worksOffline = async () => {
    await kept(await release());
    host.online = false;
    await page.reload();
    await page.waitForSelector("#results:not([data-state=running])");
    assert.equal(await run(page, () => page.locator(".example").last().click()), "done");
    host.online = true;
  };
  await page.goto(`${host.address}#model=paper&draws=32`);
  await worksOffline();
  assert.ok(![...host.served.keys()].some((name) => name.includes("gpu")));

  const old = await release();
  cpSync(join(folder, old), join(folder, "release-new"), { recursive: true });
  for (const name of ["index.html", "offline.js"]) writeFileSync(join(folder, name), readFileSync(join(folder, name), "utf8").replaceAll(old, "release-new"));
  const asked = [];
  page.on("request", (request) => asked.push(request.url()));
  await page.reload();
  await worksOffline();
  assert.equal(await release(), "release-new");
  assert.deepEqual(asked.filter((address) => address.includes(old)), []);
}, { serviceWorkers: "allow" });
