// What sharing saves and costs. The memory row has npx fetch three real servers.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { URL } from "node:url";
import process from "node:process";
import { bare, binary, newFolder, server, sidecar, stateWith } from "./clients.mjs";
import { compare, interleave, median, row, spread, table, timed, verdict } from "./measure.mjs";

const CALLERS = 5;
const times = (n, make) => Array.from({ length: n }, (_, i) => make(i));
const run = (stateDir, ...args) => promisify(execFile)(binary, [...args, "--state-dir", stateDir]);
const shared = (entry) => ({ ...entry, shared: true });

/** Every process below this one, and the pool with all that is below it. */
function processes(stateDir) {
  const all = readdirSync("/proc").filter(Number).flatMap((pid) => {
    try {
      const parent = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ")[1];
      return [{ pid, parent, isPool: readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(`pool\0--state-dir\0${stateDir}`) }];
    } catch {
      return []; // it has just ended
    }
  });
  const ours = new Set(all.filter((p) => p.isPool || p.parent === String(process.pid)).map((p) => p.pid));
  for (const pid of ours) {
    all.filter((p) => p.parent === pid).forEach((p) => ours.add(p.pid));
  }
  return [...ours];
}

const pss = (pid) => (Number(/^Pss:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))?.[1] ?? 0) * 1024) / 1e6;

async function memoryAtRest() {
  const { devDependencies } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
  const version = devDependencies["@modelcontextprotocol/server-everything"];
  const folder = newFolder();
  // What npm needs to reach its registry.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => /^NODE_EXTRA_CA_CERTS$|_proxy$/i.test(name)));
  const entries = [["everything"], ["filesystem", folder], ["memory"]].map(([name, ...args]) => ({
    command: "npx", args: ["-y", `@modelcontextprotocol/server-${name}@${version}`, ...args], cwd: folder, env,
  }));
  const stateDir = stateWith(entries.map(shared));
  const measure = (start) => async () => {
    const clients = await start();
    await setTimeout(3000);
    const pids = processes(stateDir);
    const sample = { count: pids.length, size: pids.reduce((sum, pid) => sum + pss(pid), 0) };
    await Promise.all(clients.map((client) => client.close()));
    await run(stateDir, "stop");
    return sample;
  };
  const caller = async () => {
    const host = await sidecar(stateDir);
    assert.deepEqual((await host.settled()).mcpServers.map((s) => s.state), ["connected", "connected", "connected"]);
    return host;
  };
  const samples = await interleave({
    shared: measure(() => Promise.all(times(CALLERS, caller))),
    bare: measure(() => Promise.all(times(CALLERS, () => entries.map(bare)).flat())),
  }, 3);
  const [ours, theirs] = [samples.shared, samples.bare].map((all) => all.map((sample) => sample.size));
  row("Memory (PSS) of five callers with three npx servers", spread(ours, "MB"), spread(theirs, "MB"), verdict(median(ours) / median(theirs), 0.25));
  row("… their processes", samples.shared[0].count, samples.bare[0].count, "");
}

async function command() {
  const slow = server("--delay", "500");
  const states = { shared: stateWith([shared(slow)]), private: stateWith([slow]) };
  const call = (stateDir) => () => timed(() => run(stateDir, "call", "mcp--s0--echo", '{"message":"hello"}'));
  const samples = await interleave({ shared: call(states.shared), private: call(states.private) });
  await run(states.shared, "stop");
  compare("`call` to a server that takes 500 ms to start", samples.shared, samples.private, 0.1);
}

async function smallCall() {
  const count = 2000;
  const hosts = { shared: await sidecar(stateWith([{ ...shared(server()), linger: 0 }])), private: await sidecar(stateWith([server()])) };
  const round = (host) => async () => (await timed(async () => {
    for (let i = 0; i < count; i++) {
      assert.equal(await host.call("echo", { message: "hello" }), "hello");
    }
  })) / count;
  const samples = await interleave({ shared: round(hosts.shared), private: round(hosts.private) });
  await Promise.all(Object.values(hosts).map((host) => host.close()));
  row("A small call", spread(samples.shared), spread(samples.private), verdict(median(samples.shared) - median(samples.private), 0.3, " ms more"));
}

export async function sharing() {
  table("Sharing", "Shared", "Private, or bare npx", "Compared");
  await memoryAtRest();
  await command();
  await smallCall();
}
