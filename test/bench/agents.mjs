// What agents wait for and hold in memory after setup, and the command line beside mcporter's.

import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { getDefaultEnvironment, StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { binary, newFolder, server, stateWith } from "./clients.mjs";
import { compare, interleave, median, row, spread, table, timed, verdict } from "./measure.mjs";
import { processes, pss, realServers } from "./sharing.mjs";

const AGENTS = 5;
const root = join(import.meta.dirname, "../..");
const exec = (command, args, env) => promisify(execFile)(command, args, { env: { ...getDefaultEnvironment(), ...env } });

async function list(entry) {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(new StdioClientTransport({ ...entry, stderr: "ignore" }));
  return { client, tools: (await client.listTools()).tools };
}

const gateway = (stateDir, cwd) => ({ command: binary, args: ["gateway", "--state-dir", stateDir], cwd });
const closeAll = (listed) => Promise.all(listed.map(({ client }) => client.close()));
const asSetupWrites = (entry) => ({ ...entry, lazy: true, shared: "workspace" });

async function memory() {
  const folder = newFolder();
  const entries = realServers(folder, ["everything"], ["filesystem", folder], ["memory"]);
  const stateDir = stateWith(entries.map(asSetupWrites));
  const calls = [["s0__echo", { message: "a" }], ["s1__list_allowed_directories", {}], ["s2__read_graph", {}]];
  const measure = (start) => async () => {
    await exec(binary, ["stop", "--state-dir", stateDir]);
    const listed = (await Promise.all(Array.from({ length: AGENTS }, start))).flat();
    await setTimeout(3000);
    const size = processes(stateDir).reduce((sum, pid) => sum + pss(pid), 0);
    await closeAll(listed);
    return size;
  };
  const busy = async () => {
    const agent = await list(gateway(stateDir, folder));
    for (const [name, args] of calls) assert.ok(!(await agent.client.callTool({ name, arguments: args })).isError);
    return agent;
  };
  const samples = await interleave({
    busy: measure(busy),
    idle: measure(() => list(gateway(stateDir, folder))),
    direct: measure(() => Promise.all(entries.map(list))),
  }, 1);
  await exec(binary, ["stop", "--state-dir", stateDir]);
  for (const [work, ours, target] of [["idle", samples.idle, 0.08], ["all in use and shared", samples.busy, 0.2]]) {
    row(`Five agents with three npx servers, ${work}`, spread(ours, "MB"), spread(samples.direct, "MB"), verdict(median(ours) / median(samples.direct), target));
  }
}

async function firstList() {
  const folder = newFolder();
  const entries = realServers(folder, ["everything"], ["filesystem", folder], ["filesystem", root], ["memory"], ["sequential-thinking"]);
  const stateDir = stateWith(entries.map(asSetupWrites));
  const until = (targets) => async () => {
    let listed;
    const ms = await timed(async () => (listed = await Promise.all(targets.map(list))));
    assert.ok(listed.flatMap(({ tools }) => tools).length > 45);
    await closeAll(listed);
    return ms;
  };
  const samples = await interleave({ direct: until(entries), ours: until([gateway(stateDir, folder)]) }, 3);
  await exec(binary, ["stop", "--state-dir", stateDir]);
  compare("The first tools/list of five npx servers", samples.ours, samples.direct, 0.05);
}

async function againstMcporter() {
  const mcporter = join(root, ".tools/mcporter/node_modules/.bin/mcporter");
  if (!existsSync(mcporter)) execFileSync("npm", ["install", "--prefix", join(root, ".tools/mcporter"), "--ignore-scripts", "mcporter@0.9.0"]);
  const HOME = newFolder();
  const config = join(HOME, "mcporter.json");
  writeFileSync(config, JSON.stringify({ mcpServers: { s0: { ...server(), lifecycle: "keep-alive" } }, imports: [] }));
  const theirs = (...args) => exec(mcporter, ["--config", config, ...args], { HOME });
  const stateDir = stateWith([{ ...server(), shared: true }]);
  const ours = (...args) => exec(binary, [...args, "--state-dir", stateDir]);
  const call = (run, tool) => () => timed(async () => assert.match((await run("call", tool, "message=hello")).stdout, /hello/));
  const samples = await interleave({ ours: call(ours, "s0__echo"), theirs: call(theirs, "s0.echo") });
  await Promise.all([ours("stop"), theirs("daemon", "stop")]);
  compare("`call` to a running shared server, against mcporter", samples.ours, samples.theirs, 0.035);
}

export async function agents() {
  table("Agents", "Through the sidecar", "Without it", "Compared");
  await memory();
  await firstList();
  await againstMcporter();
}
