// The command line, as the reference for the page.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { download, EXAMPLE } from "./harness.mjs";

export function inferFrom(...words) {
  return JSON.parse(execFileSync(process.env.REIONFLOW, ["infer", "--json", "--device", "cpu", ...words]));
}

export function infer(...options) {
  return inferFrom(EXAMPLE, ...options);
}

/** The page's JSON must have the command line's draws, and its numbers to a hundredth of σ. */
export async function assertSamePosterior(page, expected) {
  const found = JSON.parse(await download(page, "#download-json"));
  assert.deepEqual(Object.keys(found), Object.keys(expected));
  for (const key of ["model", "seed", "draws", "samples", "assumed"]) assert.deepEqual(found[key], expected[key]);
  const numbers = ({ mean, std, intervals }) => [mean, std, ...intervals["0.68"], ...intervals["0.95"]];
  for (const [name, estimate] of Object.entries(expected.parameters)) {
    numbers(found.parameters[name]).forEach((value, i) => {
      assert.ok(Math.abs(value - numbers(estimate)[i]) < 0.01 * estimate.std, `${name}: ${value} is not ${numbers(estimate)[i]}`);
    });
  }
  return found;
}
