// The two ways of reaching a server that are compared.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { fileURLToPath, URL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { getDefaultEnvironment, StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import rpc from "vscode-jsonrpc/node";

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
export const binary = process.env.SIDECAR ?? path("../../bin/roo-mcp-sidecar");
const scratch = mkdtempSync(join(tmpdir(), "roo-mcp-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

// The SDK gives its servers only this. Some variables slow every start of Node, so nobody gets more.
const launch = { env: getDefaultEnvironment(), stdio: ["pipe", "pipe", "inherit"] };

export const newFolder = () => mkdtempSync(join(scratch, "run-"));

export const server = (...args) => ({ command: process.execPath, args: [path("server.mjs"), ...args] });

export async function direct(entry) {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(new StdioClientTransport(entry));
  await client.listTools();
  return {
    call: async (name, args) => (await client.callTool({ name, arguments: args })).content[0].text,
    close: () => client.close(),
  };
}

/** Returns a state folder whose servers are named s0, s1 and so on. */
export function stateWith(entries) {
  const stateDir = newFolder();
  const mcpServers = Object.fromEntries(entries.map((entry, i) => [`s${i}`, { ...entry, alwaysAllow: ["*"] }]));
  writeFileSync(join(stateDir, "mcp_settings.json"), JSON.stringify({ mcpServers }));
  return stateDir;
}

/** Talks to the sidecar as the extension does, with vscode-jsonrpc. */
export async function sidecar(stateDir, capabilities = {}) {
  const child = spawn(binary, ["serve"], launch);
  const connection = rpc.createMessageConnection(new rpc.StreamMessageReader(child.stdout), new rpc.StreamMessageWriter(child.stdin));
  connection.listen();
  const request = (method, ...paramsAndToken) => connection.sendRequest(method, ...paramsAndToken);
  await request("initialize", { stateDir, capabilities });
  return {
    pid: child.pid,
    request,
    definitions: () => request("tools/definitions", { waitMs: 60_000 }),
    settled: () => request("servers/list", { waitMs: 60_000 }),
    async call(name, args) {
      const result = await request("tools/call", { name: `mcp--s0--${name}`, arguments: args });
      if (result.status !== "completed") {
        throw new Error(result.text);
      }
      return result.text;
    },
    async close() {
      child.stdin.end();
      await once(child, "exit");
      connection.dispose();
    },
  };
}

/** Starts a server with no client, and waits only for its first answer. */
export async function bare({ command, args, cwd, env }) {
  const child = spawn(command, args, { ...launch, cwd, env: { ...launch.env, ...env } });
  child.stdin.write('{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n');
  await once(child.stdout, "data");
  return {
    async close() {
      child.stdin.end();
      await once(child, "exit");
    },
  };
}
