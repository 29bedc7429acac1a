// Measures the sidecar at the edges of what it promises.

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { crc32, deflateSync } from "node:zlib";
import rpc from "vscode-jsonrpc/node";
import { newFolder, server, sidecar, stateWith } from "./clients.mjs";
import { cpuMs, memory, row, table, timed, verdict } from "./measure.mjs";

const times = (n, make) => Array.from({ length: n }, (_, i) => make(i));
const megabytes = (host, field) => `${memory(host.pid, field).toFixed(0)} MB`;

function fileWith(value) {
  const file = join(newFolder(), "content.json");
  writeFileSync(file, JSON.stringify(value));
  return file;
}

const offering = (names) => server("--tools", fileWith({ tools: names.map((name) => ({ name, inputSchema: { type: "object" } })) }));

async function started(...entries) {
  const host = await sidecar(stateWith(entries), { executionStatus: false });
  await host.settled();
  return host;
}

/** An image block with a square RGBA PNG, whose first bytes are noise. */
function image(side, noise) {
  const chunk = (name, data) => {
    const framed = Buffer.concat([Buffer.alloc(4), Buffer.from(name), data, Buffer.alloc(4)]);
    framed.writeUInt32BE(data.length);
    framed.writeUInt32BE(crc32(framed.subarray(4, -4)), framed.length - 4);
    return framed;
  };
  const header = Buffer.from([0, 0, side >> 8, side & 255, 0, 0, side >> 8, side & 255, 8, 6, 0, 0, 0]);
  const rows = Buffer.alloc(side * (1 + 4 * side), 200);
  randomBytes(noise).copy(rows);
  times(side, (y) => (rows[y * (1 + 4 * side)] = 0)); // no filter
  const png = [Buffer.from("\x89PNG\r\n\x1a\n", "latin1"), chunk("IHDR", header), chunk("IDAT", deflateSync(rows)), chunk("IEND", Buffer.alloc(0))];
  return { type: "image", mimeType: "image/png", data: Buffer.concat(png).toString("base64") };
}

async function images() {
  table("Eight results at once, each with", "Peak resident");
  for (const [work, count, side, noise] of [
    ["one image of 49 megapixels and 3 MB", 1, 7000, 3e6],
    ["one image of 16 megapixels and 20 MB", 1, 4000, 20e6],
    ["twelve images of 3 MB", 12, 1000, 3e6],
  ]) {
    const file = fileWith({ content: Array(count).fill(image(side, noise)) });
    const host = await started({ ...offering(["replay"]), timeout: 600 });
    const results = await Promise.all(times(8, () => host.request("tools/call", { name: "mcp--s0--replay", arguments: { file } })));
    assert.ok(results.every((result) => result.images.length > 0));
    row(work, verdict(memory(host.pid, "VmHWM"), 400, " MB"));
    await host.close();
  }
}

async function cancel() {
  table("Calls in flight", "Resident", "CPU to cancel them all", "Per call");
  for (const count of [1250, 5000, 9000]) {
    const host = await started({ ...offering(["echo", "hang"]), timeout: 600 });
    const source = new rpc.CancellationTokenSource();
    const calls = times(count, () => host.request("tools/call", { name: "mcp--s0--hang" }, source.token));
    await host.call("echo", { message: "behind them all" });
    await setTimeout(1500);
    const [resident, before] = [megabytes(host, "VmRSS"), cpuMs(host.pid)];
    source.cancel();
    await Promise.allSettled(calls);
    assert.equal(await host.call("echo", { message: "still there" }), "still there");
    const ms = cpuMs(host.pid) - before;
    row(count, resident, `${ms} ms`, `${(ms / count).toFixed(2)} ms`);
    await host.close();
  }
}

async function endurance() {
  const [host, stretch, inFlight] = [await started(server()), 50_000, 50];
  table("Calls made", "Resident, once quiet");
  for (let made = stretch; made <= 200_000; made += stretch) {
    const caller = async (i) => {
      for (let n = 0; n < stretch / inFlight; n++) {
        assert.equal(await host.call("echo", { message: `${i} ${n}` }), `${i} ${n}`);
      }
    };
    await Promise.all(times(inFlight, caller));
    await setTimeout(3000);
    row(made, megabytes(host, "VmRSS"));
  }
  await host.close();
}

async function crowd() {
  const host = await started(...times(100, (s) => ({ ...offering(times(100, (t) => `tool_${s}_${t}`)), startTimeout: 300 })));
  table("100 servers with 10,000 tools", "Sidecar");
  row("Definitions", `${(await timed(async () => assert.equal((await host.definitions()).toolCount, 10_000))).toFixed(0)} ms`);
  assert.equal(await host.call("tool_0_99", { message: "hello" }), "hello");
  await setTimeout(3000);
  row("Resident, once quiet", megabytes(host, "VmRSS"));
  await host.close();
}

export async function limits() {
  for (const section of [images, cancel, endurance, crowd]) {
    await section();
  }
}
