// Tests of the page on the CPU, each in a fresh tab of one browser.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, serve } from "./harness.mjs";

const browser = await launch();
export const site = await serve();
after(() => browser.close());

/** A test in a fresh page, which must raise no error and ask no other host for anything. */
export function inPage(name, fragment, body, options = {}) {
  test(name, { timeout: 120_000 }, async () => {
    const page = await browser.newPage(options);
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("request", (request) => /^(blob:|data:|http:\/\/127.0.0.1)/.test(request.url()) || faults.push(request.url()));
    await page.goto(site.address + fragment);
    await body(page);
    assert.deepEqual(faults, []);
    await page.close();
  });
}
