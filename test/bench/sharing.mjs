// What sharing saves and costs.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { promisify } from "node:util";
import { URL } from "node:url";
import process from "node:process";
import { binary, server, sidecar, stateWith } from "./clients.mjs";
import { compare, interleave, median, row, spread, table, timed, verdict } from "./measure.mjs";

const run = (stateDir, ...args) => promisify(execFile)(binary, [...args, "--state-dir", stateDir]);
const shared = (entry) => ({ ...entry, shared: true });

/** Every process below this one, and the daemon with all that is below it. */
export function processes(stateDir) {
  const all = readdirSync("/proc").filter(Number).flatMap((pid) => {
    try {
      const parent = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ")[1];
      return [{ pid, parent, isDaemon: readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(`daemon\0--state-dir\0${stateDir}`) }];
    } catch {
      return []; // it has just ended
    }
  });
  const ours = new Set(all.filter((p) => p.isDaemon || p.parent === String(process.pid)).map((p) => p.pid));
  for (const pid of ours) {
    all.filter((p) => p.parent === pid).forEach((p) => ours.add(p.pid));
  }
  return [...ours];
}

export const pss = (pid) => (Number(/^Pss:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))?.[1] ?? 0) * 1024) / 1e6;

/** Each of `servers` is the name of a reference server, and its arguments. */
export function realServers(cwd, ...servers) {
  const { devDependencies } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
  const version = devDependencies["@modelcontextprotocol/server-everything"];
  // What npm needs to reach its registry.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => /^NODE_EXTRA_CA_CERTS$|_proxy$/i.test(name)));
  return servers.map(([name, ...args]) => ({ command: "npx", args: ["-y", `@modelcontextprotocol/server-${name}@${version}`, ...args], cwd, env }));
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
  table("Sharing", "Shared", "Private", "Compared");
  await command();
  await smallCall();
}
