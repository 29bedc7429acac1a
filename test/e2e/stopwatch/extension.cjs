// Activates Roo MCP, calls a tool many times, and adds a line to timings.jsonl.
const assert = require("node:assert/strict");
const { appendFileSync } = require("node:fs");
const { join } = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const vscode = require("vscode");

const CALLS = 1000;
/** Other extensions start in this process too, and their CPU time is not ours. */
const SETTLE_MS = 5000;

async function time(work) {
  const [cpu, start] = [process.cpuUsage(), performance.now()];
  await work();
  const { user, system } = process.cpuUsage(cpu);
  return { ms: performance.now() - start, cpuMs: (user + system) / 1000 };
}

async function measure() {
  await sleep(SETTLE_MS);
  const extension = vscode.extensions.getExtension("roo-mcp-sidecar.roo-mcp-sidecar");
  assert.equal(extension.isActive, false);
  const activation = await time(() => extension.activate());
  const api = extension.exports;
  const definitions = await time(async () => assert.ok((await api.definitions({ waitMs: 30_000 })).toolCount > 0));

  const call = async () => assert.equal((await api.call({ name: "mcp--fake--echo", arguments: { message: "hi" } })).status, "completed");
  await call();
  const each = [];
  const all = await time(async () => {
    while (each.length < CALLS) each.push((await time(call)).ms);
  });
  return { activation, definitions, call: { ms: each.sort((a, b) => a - b)[CALLS / 2], cpuMs: all.cpuMs / CALLS } };
}

exports.activate = () => {
  const report = (line) => appendFileSync(join(process.env.TEST_DIR, "timings.jsonl"), JSON.stringify(line) + "\n");
  measure().then(report, (error) => report({ error: error.stack }));
};
