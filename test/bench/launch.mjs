// What the way of starting a server saves or costs: npx entries, and the sandbox.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import process from "node:process";
import { getDefaultEnvironment } from "@modelcontextprotocol/sdk/client/stdio.js";
import { newFolder, server, sidecar, stateWith } from "./clients.mjs";
import { compare, interleave, median, row, spread, table, timed, verdict } from "./measure.mjs";

/** Offers a package that runs the real memory server. On loopback, npx is at its fastest. */
async function registry() {
  const folder = newFolder();
  const manifest = { name: "memory-server", version: "1.0.0", bin: { "memory-server": "main.mjs" } };
  mkdirSync(join(folder, "package"));
  writeFileSync(join(folder, "package/package.json"), JSON.stringify(manifest));
  writeFileSync(join(folder, "package/main.mjs"), `#!/usr/bin/env node\nimport "${import.meta.resolve("@modelcontextprotocol/server-memory/dist/index.js")}";`);
  execFileSync("tar", ["czf", "package.tgz", "package"], { cwd: folder });
  const listener = createServer((request, response) => {
    const versions = { "1.0.0": { ...manifest, dist: { tarball: `http://${request.headers.host}/package.tgz` } } };
    const listing = JSON.stringify({ name: manifest.name, "dist-tags": { latest: "1.0.0" }, versions });
    response.end(request.url.endsWith(".tgz") ? readFileSync(join(folder, "package.tgz")) : listing);
  });
  await once(listener.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${listener.address().port}`;
}

/** From the start of the sidecar until its server is connected. */
function throughSidecar(entry) {
  const stateDir = stateWith([entry]);
  return async () => {
    let host;
    const ms = await timed(async () => {
      host = await sidecar(stateDir);
      const [{ state, error }] = (await host.settled()).mcpServers;
      assert.equal(state, "connected", error);
    });
    await host.close();
    return ms;
  };
}

/** Until the first answer, with no client. */
const asWritten = ({ command, args, cwd, env }) => async () => {
  let child;
  const ms = await timed(async () => {
    child = spawn(command, args, { cwd, env: { ...getDefaultEnvironment(), ...env }, stdio: ["pipe", "pipe", "ignore"] });
    child.stdin.write('{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n');
    await once(child.stdout, "data");
  });
  child.stdin.end();
  await once(child, "exit");
  return ms;
};

export async function launch() {
  table("Start of a server", "Sidecar", "Compared with", "Compared");
  const env = { HOME: newFolder(), npm_config_registry: await registry(), npm_config_update_notifier: "false" };
  for (const version of ["1.0.0", "latest"]) {
    const entry = { command: "npx", args: ["-y", `memory-server@${version}`], cwd: newFolder(), env };
    const samples = await interleave({ ours: throughSidecar(entry), npx: asWritten(entry) });
    compare(`Installed \`npx\` server at \`${version}\`, against \`npx\``, samples.ours, samples.npx, 0.5);
  }
  if (process.platform !== "win32") {
    const samples = await interleave({ confined: throughSidecar({ ...server(), sandbox: { write: [newFolder()] } }), free: throughSidecar(server()) });
    row("In a sandbox, against none", spread(samples.confined), spread(samples.free), verdict(median(samples.confined) - median(samples.free), 50, " ms more"));
  }
}
