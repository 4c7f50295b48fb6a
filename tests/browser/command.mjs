// The command line, as the reference for the page.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { download, EXAMPLE } from "./harness.mjs";

export function command(...words) {
  return JSON.parse(execFileSync(process.env.REIONFLOW, [...words, "--json", "--device", "cpu"]));
}

export function inferFrom(...words) {
  return command("infer", ...words);
}

/** A folder that is removed when the tests end. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "reionflow-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  return folder;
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
