// Rounds, medians and the printing of rows.

import console from "node:console";
import { readFileSync } from "node:fs";
import { performance } from "node:perf_hooks";
import process from "node:process";

const ROUNDS = Number(process.env.ROUNDS ?? 9);

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/**
 * Runs each contender once a round, in rotating order, so that a slow spell of
 * the machine hits them alike. The first round only warms up.
 */
export async function interleave(contenders, rounds = ROUNDS) {
  const names = Object.keys(contenders);
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const i of names.keys()) {
      const name = names[(i + round) % names.length];
      const sample = await contenders[name]();
      if (round > 0) {
        samples[name].push(sample);
      }
    }
  }
  return samples;
}

const figure = (value) => String(Number(value.toPrecision(3)));

export const spread = (values, unit = "ms") =>
  `${figure(median(values))} ${unit} (${figure(Math.min(...values))} to ${figure(Math.max(...values))})`;

export const verdict = (value, limit, unit = "×") =>
  `${figure(value)}${unit}; target ${limit}${unit}: ${value <= limit ? "met" : "MISSED"}`;

export const row = (...cells) => console.log(`| ${cells.join(" | ")} |`);

export function table(...headings) {
  console.log();
  row(...headings);
  row(...headings.map(() => "---"));
}

export function compare(work, ours, theirs, limit) {
  const ratio = median(ours) / median(theirs);
  row(work, spread(ours), spread(theirs), limit ? verdict(ratio, limit) : `${figure(ratio)}×`);
}

/** A field of Linux's /proc/PID/status, in MB. */
export const memory = (pid, field) =>
  (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) * 1024) / 1e6;

/** User and system time so far, in steps of 10 ms. */
export function cpuMs(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) * 10;
}
