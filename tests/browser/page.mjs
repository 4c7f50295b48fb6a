// Tests of the page on the CPU, each in a clean profile of one browser.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, serve } from "./harness.mjs";

const browser = await launch();
export const site = await serve();
after(() => browser.close());

/**
 * A test in a fresh page, which must raise no error, break no content security policy and ask no other host for anything.
 * `body` also gets a function that opens an address in another clean profile.
 */
export function inPage(name, fragment, body, options = {}) {
  test(name, { timeout: 240_000 }, async () => {
    const [faults, pages] = [[], []];
    const open = async (address) => {
      const page = await browser.newPage({ serviceWorkers: "block", ...options });
      page.on("pageerror", (error) => faults.push(error.message));
      page.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
      page.on("request", (request) => /^(blob:|data:|http:\/\/127.0.0.1)/.test(request.url()) || faults.push(request.url()));
      await page.goto(address);
      return pages[pages.push(page) - 1];
    };
    await body(await open(site.address + fragment), open);
    assert.deepEqual(faults, []);
    await Promise.all(pages.map((page) => page.close()));
  });
}
