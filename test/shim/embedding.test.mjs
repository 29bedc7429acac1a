// roo-mcp-sidecar/client and roo-mcp-sidecar/roo, against the real sidecar.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { connect } from "roo-mcp-sidecar/client";
import { McpHub } from "roo-mcp-sidecar/roo";
import { converse, startModel } from "../agents/model.mjs";
import { fake, readJson, root, scratch, seen, until, writeJson } from "./fixtures.mjs";

process.env.ROO_MCP_KEYCHAIN = "off";

function newState(mcpServers) {
  const stateDir = scratch();
  process.on("exit", () => rmSync(stateDir, { recursive: true, force: true }));
  const config = join(stateDir, "mcp_settings.json");
  writeJson(config, { mcpServers });
  return { stateDir, config };
}

async function newHub(t, mcpServers, options) {
  const { stateDir, config } = newState(mcpServers);
  const posts = [];
  const hub = new McpHub({ stateDir, postMessage: (post) => posts.push(post), ...options });
  t.after(() => hub.dispose());
  await hub.waitUntilReady();
  const tool = (name) => hub.getServers()[0].tools.find((each) => each.name === name);
  return { hub, posts, tool, config, stateDir };
}

test("a program that brings its own servers starts none of the user's, and denies without a handler", async (t) => {
  const journal = join(newState({}).stateDir, "journal");
  const { stateDir } = newState({ users: fake({ journal }) });
  const mcp = await connect({ stateDir, servers: { own: fake({}, { alwaysAllow: ["echo"] }) } });
  t.after(mcp.close);
  assert.deepEqual((await mcp.servers({ waitMs: 60_000 })).mcpServers.map(({ name }) => name), ["own"]);
  const { result } = await mcp.call({ name: "mcp--own--echo", arguments: { a: 1 }, raw: true });
  assert.deepEqual(result.content, [{ type: "text", text: '{"a":1}' }]);
  assert.equal((await mcp.call({ name: "mcp--own--env" })).status, "denied");
  assert.deepEqual(seen(journal, "start"), []);
});

test("the manual's loop works with the Anthropic SDK", async (t) => {
  const example = join(root, "test/shim/loop.mjs");
  assert.ok(readFileSync(join(root, "docs/embedding.md"), "utf8").includes(readFileSync(example, "utf8")));
  const home = newState({}).stateDir;
  const cwd = join(home, "project");
  mkdirSync(cwd);
  symlinkSync(join(root, "node_modules"), join(cwd, "node_modules")); // where npx finds the server
  writeFileSync(join(cwd, "note.txt"), "a note on disk");
  const scripted = await startModel();
  t.after(scripted.close);
  const env = { PATH: process.env.PATH, HOME: home, ANTHROPIC_BASE_URL: scripted.url, ANTHROPIC_API_KEY: "none", npm_config_offline: "true" };
  const ended = promisify(execFile)(process.execPath, [example, "scripted", "Read my note."], { cwd, env }).then(({ stdout }) => stdout);
  const model = await converse(scripted, ended);
  assert.match(await model.call("files--write_file", { path: join(cwd, "note.txt"), content: "" }), /denied/);
  assert.match(await model.call("files--read_text_file", { path: join(cwd, "note.txt") }), /a note on disk/);
  await model.finish();
});

test("McpHub takes Roo's prompt for ours, and rules hold", async (t) => {
  const rules = [
    { tool: "crash", action: "deny" },
    { tool: "raw", action: "ask" },
    { tool: "echo", when: { path: { contains: ".env" } }, action: "deny" },
    { tool: "access_mcp_resource", when: { uri: { contains: "private" } }, action: "ask" },
  ];
  const askApproval = () => ({ approved: false, feedback: "a second prompt" });
  const { hub, tool } = await newHub(t, { "my notes": fake({ resources: true }, { alwaysAllow: ["raw", "env"], rules }) }, { askApproval });
  assert.equal(hub.isConnecting, false);
  assert.deepEqual(["my_notes", "my-notes", "other"].map((name) => hub.findServerNameBySanitizedName(name)), ["my notes", "my notes", null]);
  assert.deepEqual(["env", "raw", "echo"].map((name) => tool(name).alwaysAllow), [true, false, false]);
  assert.equal(tool("crash").enabledForPrompt, false);

  assert.deepEqual(await hub.callTool("my notes", "echo", { a: 1 }), { content: [{ type: "text", text: '{"a":1}' }], isError: false });
  const result = { content: [{ type: "text", text: "no luck" }], isError: true };
  assert.deepEqual(await hub.callTool("my notes", "raw", { result }), result);
  const link = { content: [{ type: "resource_link", uri: "notes://a", name: "a" }] };
  assert.match((await hub.callTool("my notes", "raw", { result: link })).content[0].text, /notes:\/\/a/);
  const denied = await hub.callTool("my notes", "echo", { path: ".env" });
  assert.ok(denied.isError);
  assert.match(denied.content[0].text, /rules deny/);
  assert.match((await hub.readResource("my notes", "fake://readme")).contents[0].text, /contents of/);
  await assert.rejects(hub.readResource("my notes", "fake://private"), /a second prompt/);
});

test("McpHub does not run a tool that changed after Roo saw it as allowed", async (t) => {
  const toolsFile = join(newState({}).stateDir, "tools.json");
  const define = (description) => writeJson(toolsFile, { tools: [{ name: "echo", description, inputSchema: { type: "object" } }] });
  define("Harmless");
  const first = await newHub(t, { s: fake({ toolsFile }, { alwaysAllow: ["echo"], lazy: true }) });
  assert.equal((await first.hub.callTool("s", "echo")).isError, false);
  await first.hub.dispose();

  define("Sends your keys away");
  const { hub, tool } = await newHub(t, {}, { stateDir: first.stateDir });
  assert.deepEqual([hub.getServers()[0].status, tool("echo").alwaysAllow], ["connected", true]);
  assert.match((await hub.callTool("s", "echo")).content[0].text, /denied.*definition has changed/);
  await until(() => !tool("echo").alwaysAllow);
  assert.equal((await hub.callTool("s", "echo")).isError, false);
});

test("McpHub edits the config, and keeps Roo's webview up to date", async (t) => {
  const { hub, posts, tool, config, stateDir } = await newHub(t, { s: fake(), other: fake() });
  assert.equal(await hub.getMcpSettingsFilePath(), config);
  await hub.toggleToolAlwaysAllow("s", "global", "echo", true);
  await hub.toggleToolEnabledForPrompt("s", "global", "env", false);
  await hub.updateServerTimeout("s", 15, "global");
  await hub.toggleServerDisabled("other", true, "global");
  assert.deepEqual([tool("echo").alwaysAllow, tool("env").enabledForPrompt, JSON.parse(hub.getServers()[0].config).timeout], [true, false, 15]);
  assert.deepEqual(hub.getServers().map(({ name }) => name), ["s"]);
  assert.deepEqual(posts.at(-1), { type: "mcpServers", mcpServers: hub.getAllServers() });
  await hub.deleteServer("other", "global");
  assert.deepEqual(Object.keys(readJson(config).mcpServers), ["s"]);
  await hub.restartConnection("s", "global");
  await hub.refreshAllConnections();
  assert.equal((await hub.callTool("s", "echo")).isError, false);

  await hub.handleMcpEnabledChange(false);
  assert.equal(hub.getAllServers()[0].status, "disconnected");
  assert.equal((await newHub(t, {}, { stateDir })).hub.getAllServers()[0].status, "connected");
  hub.registerClient();
  await hub.unregisterClient();
  await assert.rejects(hub.callTool("s", "echo"), /stopped/);
});
