// Rules, the sandbox, secrets and setup, as the view changes them.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { fake, readJson, root, until, writeJson } from "../shim/fixtures.mjs";
import { fill, find, press, see } from "./browser.mjs";
import { binary, newFolder, openWindow, serve } from "./window.mjs";

test("a rule is added to a layer, holds, and is removed", async (t) => {
  const { page, view, call, openServer, workspace } = await openWindow(t, { servers: { one: fake({}, { alwaysAllow: ["*"] }) } });
  await openServer("one", "Access");
  await fill(page, "Tools of the new rule", "ec*");
  await find(page, "combobox", "Layer of the new rule").selectOption("Project");
  await press(page, "Add rule");
  await see(page, "Project ·");
  assert.deepEqual(readJson(path.join(workspace, ".roo/mcp.json")).rules, [{ server: "one", tool: "ec*", action: "deny" }]);
  assert.notEqual((await call("one", "echo")).status, "completed");
  await view.screenshot("rules-layers", [900]);
  await page.getByRole("button", { name: /^Remove rule/ }).click();
  await page.getByText("Project ·").waitFor({ state: "detached" });
  assert.equal((await call("one", "echo")).status, "completed");
});

test("a rule for another agent is shown, and does not hold here", async (t) => {
  const rules = [{ agent: "codex", tool: "echo", action: "deny" }];
  const { page, call, openServer } = await openWindow(t, { servers: { one: fake({}, { alwaysAllow: ["*"], rules }) } });
  await openServer("one", "Access");
  await see(page, "for codex");
  assert.equal((await call("one", "echo")).status, "completed");
});

test("the sandbox is switched on, and a refused host is allowed from the server's row", async (t) => {
  const { origin } = await serve(t, (_request, response) => response.end("hello"));
  const prober = { command: "node", args: [path.join(root, "test/launch/prober.cjs")], alwaysAllow: ["*"] };
  const { page, pane, view, side, call, openServer, entries, workspace } = await openWindow(t, { servers: { one: prober } });
  await openServer("one", "Access");
  await find(page, "switch", "Run in a sandbox").click();
  await fill(page, "Folders that it may change", "out");
  await page.keyboard.press("Enter");
  await find(page, "button", "Remove out").waitFor();
  const write = async (name) => (await call("one", "write", { path: path.join(workspace, name) })).text;
  assert.deepEqual([await write("out/a"), await write("a")], ["written", "EROFS"]);

  assert.match((await call("one", "get", { url: origin })).text, /refused/);
  await see(pane, "The sandbox refused 127.0.0.1.");
  await side.screenshot("refused");
  await view.screenshot("sandbox");
  await press(pane, "Allow 127.0.0.1");
  await find(page, "button", "Remove 127.0.0.1").waitFor();
  assert.equal((await call("one", "get", { url: origin })).text, "hello");
  assert.deepEqual(entries().one.sandbox, { write: ["out"], network: ["127.0.0.1"] });
});

test("a stored secret is replaced and removed", async (t) => {
  const servers = { one: fake({}, { env: { WORD: "${secret:WORD}" }, alwaysAllow: ["env"] }) };
  const { page, call, openServer, secrets } = await openWindow(t, { servers });
  await openServer("one", "Access");
  for (const word of ["first", "second"]) {
    await page.getByLabel("New value of WORD").fill(` ${word} `);
    await press(page, "Save");
    await until(async () => (await page.getByLabel("New value of WORD").inputValue()) === "");
    assert.match((await call("one", "env")).text, new RegExp(`WORD=${word}\\b`));
  }
  await press(page, "Remove");
  await press(page, "Confirm removal");
  await until(() => secrets().length === 0);
});

test("setup shows its plan, moves a server and is undone, and other agents' calls appear live", async (t) => {
  const home = newFolder();
  const cursor = path.join(home, ".cursor/mcp.json");
  writeJson(cursor, { mcpServers: { notes: fake() } });
  const before = readFileSync(cursor, "utf8");
  const { page, pane, view, openPane, entries, configPath } = await openWindow(t, { home });
  const [agents, activity] = [await openPane("agents"), await openPane("activity")];
  await see(find(agents.page, "listitem", "Agent Cursor"), "Not connected, runs 1 server by itself");
  await press(agents.page, "Set up agents…");
  await see(find(page, "group", "Server notes"), "From Cursor");
  await view.screenshot("setup");
  await press(page, "Set up");
  await see(page, "Setup is done.");
  await see(find(agents.page, "listitem", "Agent Cursor"), /^Connected$/);
  await see(pane, "notes");
  assert.deepEqual([Object.keys(entries()), Object.keys(readJson(cursor).mcpServers)], [["notes"], ["roo"]]);

  execFileSync(binary, ["call", "notes__echo", "--yes", "--state-dir", path.dirname(configPath)], { cwd: home, env: { HOME: home } });
  await see(find(activity.page, "listitem", "Call echo"), /notes · Completed/);
  await activity.load();
  await press(activity.page, "Details of the call to echo");
  await see(activity.page, "Approved by: --yes");
  await activity.screenshot("activity");

  await press(page, "Undo setup");
  await see(page, "These files are restored");
  assert.equal(readFileSync(cursor, "utf8"), before);
});

test("a changed command is shown as a difference, in one prompt however often Review is pressed", async (t) => {
  const { pane, prompts, workspace } = await openWindow(t, { project: { one: fake() } });
  await press(prompts.page, "Allow");
  await see(pane, "Running");
  writeJson(path.join(workspace, ".roo/mcp.json"), { mcpServers: { one: fake({ resources: true }) } });
  await see(prompts.page, "It has changed since you allowed it");
  await see(prompts.page, /^\+ .*resources/);
  for (let i = 0; i < 3; i++) await press(pane, "Review one");
  await until(() => prompts.waiting() === 1);
});
