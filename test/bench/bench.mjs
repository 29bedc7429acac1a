// Compares a Node host that calls through the sidecar with one that uses the
// TypeScript SDK directly. Arguments pick sections: start small large huge corpus scale agents sharing launch scripts limits

import assert from "node:assert/strict";
import console from "node:console";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { setTimeout } from "node:timers/promises";
import { agents } from "./agents.mjs";
import { bare, direct, newFolder, server, sidecar, stateWith } from "./clients.mjs";
import { launch } from "./launch.mjs";
import { limits } from "./limits.mjs";
import { compare, cpuMs, interleave, median, memory, row, spread, table, timed, verdict } from "./measure.mjs";
import { scripts } from "./scripts.mjs";
import { sharing } from "./sharing.mjs";

const MB = 1_000_000;
const times = (n, make) => Array.from({ length: n }, (_, i) => make(i));

async function start() {
  const entries = times(10, () => server("--delay", "500"));
  const all = (connect) => async () => {
    let clients;
    const ms = await timed(async () => (clients = await Promise.all(entries.map(connect))));
    await Promise.all(clients.map((client) => client.close()));
    return ms;
  };
  const through = async (stateDir) => {
    let host;
    const ms = await timed(async () => {
      host = await sidecar(stateDir);
      assert.equal((await host.definitions()).toolCount, 20);
    });
    await host.settled();
    await host.close();
    return ms;
  };
  const cached = stateWith(entries);
  const samples = await interleave({
    bare: all(bare),
    sdk: all(direct),
    cold: () => through(stateWith(entries)),
    warm: () => through(cached),
  });
  table("10 servers of 500 ms", "To all definitions", "Started with no client", "Ratio");
  compare("Sidecar, cold", samples.cold, samples.bare, 1.15);
  compare("Sidecar, warm", samples.warm, samples.bare, 0.07);
  compare("SDK, all at once", samples.sdk, samples.bare);
}

/** Compares the milliseconds per call, with a server for each contender. */
async function calls(work, { count, inFlight = 1, target }, call) {
  const clients = {
    defaults: await sidecar(stateWith([server()])),
    quiet: await sidecar(stateWith([server()]), { executionStatus: false }),
    sdk: await direct(server()),
  };
  const round = (client) => async () => {
    let left = count;
    const worker = async () => {
      while (left-- > 0) {
        await call(client);
      }
    };
    return (await timed(() => Promise.all(times(inFlight, worker)))) / count;
  };
  const samples = await interleave(Object.fromEntries(Object.entries(clients).map(([name, client]) => [name, round(client)])));
  await Promise.all(Object.values(clients).map((client) => client.close()));
  compare(work, samples.defaults, samples.sdk, target);
  compare("… without status posts", samples.quiet, samples.sdk, target);
}

async function small() {
  const echo = async (client) => assert.equal(await client.call("echo", { message: "hello" }), "hello");
  table("Small calls, per call", "Sidecar", "SDK", "Ratio");
  await calls("One at a time", { count: 3000, target: 4 }, echo);
  await calls("32 in flight", { count: 6000, inFlight: 32, target: 3 }, echo);
}

const text = (bytes) => async (client) => assert.match(await client.call("text", { bytes }), /^const message/);

async function large() {
  table("Text results, per call", "Sidecar", "SDK", "Ratio");
  await calls("1 MB", { count: 20, target: 1 }, text(MB));
  await calls("9 MB", { count: 3, target: 0.25 }, text(9 * MB));
}

async function huge() {
  const sizes = [10, 30, 100];
  const once = (size) => async () => {
    const host = await sidecar(stateWith([server()]));
    await host.settled();
    const idle = memory(host.pid, "VmRSS");
    await text(size * MB)(host); // the server builds its text
    const ms = await timed(() => text(size * MB)(host));
    const peak = memory(host.pid, "VmHWM") - idle;
    await host.close();
    return { ms, peak };
  };
  const samples = await interleave(Object.fromEntries(sizes.map((size) => [size, once(size)])), 5);
  table("Result", "Time", "Per MB", "Peak above idle, over two calls", "Worst peak to result");
  for (const size of sizes) {
    const [ms, peaks] = [samples[size].map((s) => s.ms), samples[size].map((s) => s.peak)];
    row(`${size} MB`, spread(ms), `${(median(ms) / size).toFixed(1)} ms`, spread(peaks, "MB"), verdict(Math.max(...peaks) / size, 4));
  }
}

function corpusLists() {
  const folder = join(process.env.CORPUS_DIR, "tools");
  return readdirSync(folder).map((name) => join(folder, name));
}

async function corpus() {
  const lists = corpusLists();
  const again = lists.filter((file) => /github|playwright|notion|chrome|desktop/.test(file));
  const host = await sidecar(stateWith([...lists, ...again].map((file) => server("--tools", file))));
  const { toolCount, serverCount } = await host.definitions();
  await host.request("tools/search", { query: "list pull requests" });
  await setTimeout(3000);
  const [resident, before] = [memory(host.pid, "VmRSS"), cpuMs(host.pid)];
  await setTimeout(10_000);
  table(`${serverCount} servers, ${toolCount} real tools`, "Sidecar");
  row("Resident, 3 s after definitions and a search", verdict(resident, 32, " MB"));
  row("Peak resident", `${memory(host.pid, "VmHWM").toFixed(1)} MB`);
  row("CPU in 10 idle seconds", verdict(cpuMs(host.pid) - before, 0, " ms"));
  await host.close();
}

async function scale() {
  const real = corpusLists().flatMap((file) => JSON.parse(readFileSync(file, "utf8")).tools);
  const once = (total) => {
    const folder = newFolder();
    const files = times(10, (s) => join(folder, `${s}.json`));
    const write = (s, tag) => {
      const numbers = times(total / 10, (i) => s + 10 * i);
      const tools = numbers.map((n) => ({ ...real[n % real.length], name: `${real[n % real.length].name}_${tag}${n}` }));
      writeFileSync(files[s], JSON.stringify({ tools }));
    };
    return async () => {
      files.forEach((_, s) => write(s, "a"));
      const host = await sidecar(stateWith(files.map((file) => server("--tools", file))));
      const search = () => host.request("tools/search", { query: "list open pull requests" });
      await host.settled();
      const sample = { first: await timed(host.definitions), definitions: await timed(host.definitions) };
      Object.assign(sample, { index: await timed(search), search: await timed(search) });
      write(0, "b");
      await host.request("webview/message", { type: "restartMcpServer", text: "s0" });
      await host.settled();
      Object.assign(sample, { changedDefinitions: await timed(host.definitions), changedSearch: await timed(search) });
      await host.close();
      return sample;
    };
  };
  const samples = await interleave({ 500: once(500), 5000: once(5000) }, 5);
  table("10 servers", "5,000 tools", "500 tools", "Ratio");
  for (const [key, work] of Object.entries({
    first: "First definitions",
    definitions: "Definitions again",
    changedDefinitions: "Definitions after one server changed",
    index: "First search",
    search: "Search again",
    changedSearch: "Search after one server changed",
  })) {
    compare(work, ...[5000, 500].map((total) => samples[total].map((sample) => sample[key])));
  }
}

const sections = { start, small, large, huge, corpus, scale, agents, sharing, launch, scripts, limits };
console.log(`${cpus().length} × ${cpus()[0].model}, ${process.platform}, Node ${process.version}. Medians, with ranges.`);
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(sections)) {
  if (["huge", "corpus", "agents", "sharing", "limits"].includes(name) && process.platform !== "linux") {
    console.log(`\nSkipped ${name}: memory is read from Linux's /proc.`);
  } else if (["corpus", "scale"].includes(name) && !process.env.CORPUS_DIR) {
    console.log(`\nSkipped ${name}: CORPUS_DIR is not set.`);
  } else {
    await sections[name]();
  }
}
