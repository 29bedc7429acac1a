// The sidecar follows its window: folders, settings, its own death and the window's end.
import assert from "node:assert/strict";
import { join } from "node:path";
import { alive, fake, readLines, seen, until, writeJson } from "../shim/fixtures.mjs";
import { Editor } from "./editor.mjs";

const workspaceFile = ({ dir }) => join(dir, "two.code-workspace");
const setFolders = (editor, ...paths) =>
  writeJson(workspaceFile(editor), { folders: paths.map((path) => ({ path })), settings: { "rooMcp.sidecarPath": "/from/the/workspace" } });

const editor = new Editor({
  prepare(editor) {
    editor.servers = { stubborn: fake({ journal: editor.journal, stubborn: true, grandchild: true }, { alwaysAllow: ["*"] }) };
    setFolders(editor, editor.project);
  },
  address: (editor) => `workspace=${workspaceFile(editor)}`,
});
const sidecars = () => editor.sidecarProcesses().filter(({ command }) => command === "serve");
const serverPids = () => [...new Set(readLines(editor.journal).map((event) => event.pid))];

editor.test("the bundled binary runs, whatever the workspace's settings name", async () => {
  await editor.statusItem.getByText("13 tools").waitFor();
  assert.equal(sidecars().length, 1);
});

editor.test("a folder's servers come and go with the folder", async () => {
  const [{ pid }] = sidecars();
  const second = join(editor.dir, "second");
  const journal = join(second, "journal");
  writeJson(join(second, ".roo/mcp.json"), { mcpServers: { second: fake({ journal }) } });
  setFolders(editor, editor.project, second);
  await editor.answer("Allow");
  await editor.statusItem.getByText("26 tools").waitFor();

  setFolders(editor, editor.project);
  await editor.statusItem.getByText("13 tools").waitFor();
  await until(() => !alive(seen(journal, "start")[0].pid));
  assert.equal(sidecars()[0].pid, pid);
});

editor.test("a killed sidecar takes its servers along, and its successor serves the view and calls", async () => {
  await editor.command("Roo MCP: Show Servers");
  await editor.view.getByText("Running").waitFor();
  const before = serverPids();
  process.kill(sidecars()[0].pid, "SIGKILL");
  await until(() => seen(editor.journal, "start").length === 2 && !before.some(alive));

  await editor.startCall("mcp--stubborn--echo", { back: true });
  assert.deepEqual(await editor.callResult(), { status: "completed", text: '{"back":true}' });
  await editor.webview("activity").getByRole("listitem", { name: "Call echo", exact: true }).waitFor();
});

editor.test("a wrong binary path is reported, and fixing the settings recovers", async () => {
  editor.configureMachine({ "rooMcp.sidecarPath": "/no/such/sidecar" });
  await editor.statusItem.getByText("stopped").waitFor();
  await editor.page.locator(".notification-list-item").getByText("/no/such/sidecar").waitFor();
  await editor.view.getByText("/no/such/sidecar").waitFor();
  await editor.screenshot("sidecar-failed");

  const globalConfigPath = join(editor.dir, "other.json");
  writeJson(globalConfigPath, { mcpServers: { moved: editor.servers.stubborn } });
  editor.configureMachine({ "rooMcp.globalConfigPath": globalConfigPath });
  await editor.view.getByRole("listitem", { name: "Server moved", exact: true }).getByText("Running").waitFor();
});

editor.test("no process is left after the window closes", async () => {
  assert.ok(serverPids().filter(alive).length >= 2, "the server and its child run");
  await editor.page.close({ runBeforeUnload: true });
  await until(() => editor.sidecarProcesses().length === 0 && !serverPids().some(alive));
});
