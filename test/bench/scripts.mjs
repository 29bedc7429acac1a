// Three jobs on real servers, done call by call and as one script. Both ways are
// written here: no model takes part.

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import process from "node:process";
import { newFolder, sidecar } from "./clients.mjs";
import { interleave, median, row, spread, table, timed, verdict } from "./measure.mjs";

const times = (n, make) => Array.from({ length: n }, (_, i) => make(i));
const orders = (count, seed) => times(count, (i) => ({ id: seed * count + i, customer: `customer number ${i}`, amount: (i * seed) % 97, tags: ["a", "b"] }));
const total = (rows) => rows.reduce((sum, { amount }) => sum + amount, 0);
const documents = ["architecture", "extension", "features", "how-it-works", "instructions", "startup", "structure"];

/** What passes through a model: the calls that it writes and the results that it reads. */
class Model {
  trips = 0;
  calls = 0;
  bytes = 0;

  constructor(host) {
    this.host = host;
  }

  /** One round trip. It holds every call that does not depend on another. */
  async send(...calls) {
    this.trips++;
    this.calls += calls.length;
    return Promise.all(
      calls.map(async ([name, args]) => {
        const result = await this.host.request("tools/call", { name, arguments: args });
        assert.equal(result.status, "completed", result.text);
        this.bytes += Buffer.byteLength(name + JSON.stringify(args) + result.text);
        return result;
      }),
    );
  }
}

const jobs = (folder) => ({
  "Total a figure over 20 files": {
    expected: String(total(times(20, (n) => orders(250, n)).flat())),
    script: `const {text} = await mcp.call("files", "search_files", {path: ".", pattern: "orders-*.json"})
const files = await Promise.all(text.split("\\n").map(path => mcp.call("files", "read_text_file", {path})))
return files.flatMap(file => JSON.parse(file.text)).reduce((sum, order) => sum + order.amount, 0)`,
    async byCalls(model) {
      const [found] = await model.send(["mcp--files--search_files", { path: ".", pattern: "orders-*.json" }]);
      const files = await model.send(...found.text.split("\n").map((path) => ["mcp--files--read_text_file", { path }]));
      return String(total(files.flatMap((file) => JSON.parse(file.text))));
    },
  },
  "Copy 7 documents between servers": {
    expected: "done",
    script: `for (const name of ${JSON.stringify(documents)}) {
  const {text} = await mcp.read("everything", \`demo://resource/static/document/\${name}.md\`)
  await mcp.call("files", "write_file", {path: \`\${name}.md\`, content: text})
}
return "done"`,
    async byCalls(model) {
      const read = await model.send(...documents.map((name) => ["access_mcp_resource", { server_name: "everything", uri: `demo://resource/static/document/${name}.md` }]));
      await model.send(...documents.map((name, i) => ["mcp--files--write_file", { path: `${name}.md`, content: read[i].text }]));
      return "done";
    },
    check() {
      for (const name of documents) {
        assert.equal(readFileSync(join(folder, `${name}.md`), "utf8"), readFileSync(installed("everything", `docs/${name}.md`), "utf8"));
        writeFileSync(join(folder, `${name}.md`), "");
      }
    },
  },
  "Filter a graph of 2,000 entities": {
    expected: '["host-0","host-500","host-1000","host-1500"]',
    script: `const {data} = await mcp.call("memory", "read_graph")
return data.entities.filter(host => parseInt(host.observations[0]) > 498).map(host => host.name)`,
    async byCalls(model) {
      const [cut] = await model.send(["mcp--memory--read_graph", {}]);
      const [size, from, to] = /has (\d+) bytes\. Bytes (\d+) to (\d+)/.exec(cut.text).slice(1).map(Number);
      const limit = 50_000;
      const offsets = times(Math.ceil((to - from) / limit), (i) => from + i * limit);
      const pages = await model.send(...offsets.map((offset) => ["read_mcp_output", { file: cut.outputFile, offset, limit: Math.min(limit, to - offset) }]));
      const withoutNote = (text) => text.slice(0, text.lastIndexOf("\n\n["));
      const whole = cut.text.slice(0, from) + pages.map((page) => withoutNote(page.text)).join("") + withoutNote(cut.text).slice(to - size);
      return JSON.stringify(JSON.parse(whole).entities.filter((host) => parseInt(host.observations[0]) > 498).map((host) => host.name));
    },
  },
});

const installed = (name, file) => createRequire(import.meta.url).resolve(`@modelcontextprotocol/server-${name}/dist/${file}`);

async function startServers(folder) {
  times(20, (n) => writeFileSync(join(folder, `orders-${n}.json`), JSON.stringify(orders(250, n))));
  const hosts = times(2000, (i) => ({ type: "entity", name: `host-${i}`, entityType: "host", observations: [`${499 - (i % 500)} days up`, `In rack ${i % 40}`] }));
  writeFileSync(join(folder, "graph.jsonl"), hosts.map((host) => JSON.stringify(host)).join("\n"));
  const entry = (name, more, ...args) => ({ command: process.execPath, args: [installed(name, "index.js"), ...args], alwaysAllow: ["*"], ...more });
  const mcpServers = {
    files: entry("filesystem", { cwd: folder }, folder),
    memory: entry("memory", { env: { MEMORY_FILE_PATH: join(folder, "graph.jsonl") } }),
    everything: entry("everything", { alwaysAllowResources: true }),
  };
  const stateDir = newFolder();
  writeFileSync(join(stateDir, "mcp_settings.json"), JSON.stringify({ mcpServers }));
  const host = await sidecar(stateDir, { executionStatus: false });
  await host.settled();
  return host;
}

export async function scripts() {
  const folder = newFolder();
  const host = await startServers(folder);
  const run = async (code, model = new Model(host)) => (await model.send(["run_mcp_script", { code }]))[0].text;

  table("Job", "Call by call", "As a script", "Share of the bytes");
  for (const [name, job] of Object.entries(jobs(folder))) {
    const [direct, scripted] = [new Model(host), new Model(host)];
    for (const way of [() => job.byCalls(direct), () => run(job.script, scripted)]) {
      assert.equal(await way(), job.expected);
      job.check?.();
    }
    const cost = ({ calls, trips, bytes }) => `${calls} call(s), ${trips} round trip(s), ${bytes} bytes`;
    row(name, cost(direct), cost(scripted), verdict((100 * scripted.bytes) / direct.bytes, 1, "%"));
  }

  const many = orders(137_000, 1);
  writeFileSync(join(folder, "many.json"), JSON.stringify(many));
  const sum = `return JSON.parse((await mcp.call("files", "read_text_file", {path: "many.json"})).text).reduce((sum, order) => sum + order.amount, 0)`;
  const { empty } = await interleave({ empty: () => timed(() => run("")) }, 50);
  const { large } = await interleave({ large: () => timed(async () => assert.equal(await run(sum), String(total(many)))) }, 5);
  table("Script", "Time", "Median");
  row("Empty", spread(empty), verdict(median(empty), 20, " ms"));
  row(`Read, parse and sum ${(JSON.stringify(many).length / 1e6).toFixed(1)} MB of JSON`, spread(large), verdict(median(large), 2000, " ms"));
  await host.close();
}
