// testdata/3a7bf74 is a home folder and a project as that release left them in /mnt. Stored names depend on those paths.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { startRemote } from "../e2e/remote.mjs";

const root = join(import.meta.dirname, "../..");
const options = { cwd: "/mnt/project", env: { PATH: process.env.PATH, HOME: "/mnt/home", ROO_MCP_KEYCHAIN: "off" } };

/** Returns all that a command prints. Nobody answers its prompts. */
async function run(...args) {
  const running = promisify(execFile)(join(root, "bin/roo-mcp-sidecar"), args, options);
  running.child.stdin.end();
  const { stdout, stderr } = await running.catch((error) => error);
  return (stdout + stderr).trim();
}

test("all that the last release stored still works", async () => {
  assert.match(readFileSync("/proc/self/uid_map", "utf8"), /\s1\n$/, "run this with test/servers/run, which has its own mounts");
  execFileSync("mount", ["-t", "tmpfs", "none", "/mnt"]);
  cpSync(join(import.meta.dirname, "testdata/3a7bf74"), "/mnt", { recursive: true });
  const prober = readFileSync(join(root, "test/launch/prober.cjs"), "utf8");
  writeFileSync("/mnt/prober.cjs", prober);
  await startRemote(8750);

  assert.match(await run("log"), /boxed +write.*locked +ping/s);
  assert.equal(await run("call", "locked__ping"), "pong");
  assert.equal(await run("call", "notes__variable", "name=WORD"), "tea");
  assert.equal(await run("call", "team__variable", "name=HOME"), "/mnt/home");
  assert.match(await run("call", "notes__shell", "--yes"), /deny/);
  assert.match(await run("call", "team__write", "--yes"), /deny/);
  assert.equal(await run("call", "boxed__read", `path=${await run("call", "boxed__variable", "name=XDG_DATA_HOME")}/saved`), "written");

  const codex = () => readFileSync("/mnt/home/.codex/config.toml", "utf8");
  const client = new Client({ name: "codex", version: "1" });
  const args = JSON.parse(codex().match(/args = (.*)/)[1]);
  // The fixture lacks the program that the entry names, so this works only if the calls above have put this release there.
  const command = JSON.parse(codex().match(/command = (.*)/)[1]);
  await client.connect(new StdioClientTransport({ command, args, ...options }));
  assert.equal((await client.callTool({ name: "locked__ping" })).content[0].text, "pong");
  await client.close();
  assert.match(await run("doctor"), /Codex.*connected/);
  await run("connect", "codex", "--undo", "--yes");
  assert.equal(codex().trim(), '# mine\nmodel = "m"');

  writeFileSync("/mnt/prober.cjs", prober.replace("({ name, inputSchema", '({ name, description: "Changed.", inputSchema'));
  assert.match(await run("call", "notes__variable", "name=WORD"), /definition has changed/);
});
