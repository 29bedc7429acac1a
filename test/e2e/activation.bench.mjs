// What the installed extension costs the extension host, as medians over window loads.
// Run: make vsix && test/e2e/run test/e2e/activation.bench.mjs
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fake, readJson, readLines, until, writeJson } from "../shim/fixtures.mjs";
import { Editor } from "./editor.mjs";

const LOADS = 7;
const labels = { activation: "Load and activate", definitions: "From there to the first definitions", call: "One always-allowed call" };

const editor = new Editor({
  extensions: ["test/e2e/stopwatch"],
  prepare(editor) {
    editor.servers = { fake: fake({}, { alwaysAllow: ["echo"] }) };
    // The stopwatch is to activate it, so it must not activate by itself.
    const installed = join(editor.dir, "extensions");
    const folder = readdirSync(installed).find((name) => name.startsWith("roo-mcp-sidecar.roo-mcp-sidecar"));
    const manifest = join(installed, folder, "package.json");
    writeJson(manifest, { ...readJson(manifest), activationEvents: [] });
  },
});

editor.test("activation and calls", async () => {
  const runs = [];
  while (runs.length < LOADS) {
    if (runs.length > 0) await editor.page.reload();
    runs.push(await until(() => readLines(join(editor.dir, "timings.jsonl"))[runs.length]));
    assert.ifError(runs.at(-1).error);
  }
  for (const [step, label] of Object.entries(labels)) {
    const median = (field) => runs.map((run) => run[step][field]).sort((a, b) => a - b)[(LOADS - 1) / 2].toFixed(2);
    console.log(`${label}: ${median("ms")} ms, with ${median("cpuMs")} ms of CPU in the extension host`);
  }
});
