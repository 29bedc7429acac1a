// Rules, sandboxes, scripts and other agents, as the view and its prompts show them.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { fake } from "../shim/fixtures.mjs";
import { access, find, item, press, see } from "./browser.mjs";
import { binary, newFolder, openWindow } from "./window.mjs";

test("the view lists the rules, a prompt names the one that asks, and a narrower grant becomes one", async (t) => {
  const rules = [
    { tool: "crash", action: "deny", reason: "It takes the server down." },
    { tool: "echo", when: { path: { contains: ".env" } }, action: "ask" },
  ];
  const { page, view, prompts, call, workspace, entries, openServer } = await openWindow(t, { servers: { one: fake({}, { rules }) } });
  await openServer("one");
  await access(page, "crash", "Off", { checked: true }).waitFor();
  await press(page, "Show the rules for echo");
  await see(find(page, "listitem", "rule 1"), "It takes the server down.");

  const ruled = call("one", "echo", { path: path.join(workspace, ".env") });
  await see(prompts.page.locator("dd"), /rule 2.*\.env/);
  await prompts.screenshot("ruled", [700]);
  assert.equal(await prompts.page.getByRole("button", { name: /^Always/ }).count(), 0);
  await press(prompts.page, "Deny");
  assert.equal((await ruled).status, "denied");

  const docs = path.join(workspace, "docs");
  mkdirSync(docs);
  const granted = call("one", "echo", { path: path.join(docs, "a.md") });
  const grant = prompts.page.getByRole("button", { name: /^Always under .*docs/, disabled: false });
  await grant.waitFor();
  await prompts.screenshot("grants", [250, 700]);
  await grant.click();
  await granted;
  assert.equal(entries().one.alwaysAllow, undefined);
  await see(find(page, "listitem", "rule 3"), /Allow echo when path is under .*docs/);
  assert.equal((await call("one", "echo", { path: path.join(docs, "b.md") })).status, "completed");
  await view.screenshot("rules");
});

test("another agent's prompt names it", async (t) => {
  const home = newFolder();
  const { prompts, workspace, configPath } = await openWindow(t, { home, servers: { one: fake() } });
  const flags = ["--approval=editor", "--state-dir", path.dirname(configPath)];
  const gateway = spawn(binary, ["gateway", ...flags], { cwd: workspace, env: { HOME: home }, stdio: ["pipe", "ignore", "inherit"] });
  const exited = once(gateway, "exit");
  t.after(() => {
    gateway.stdin.end();
    return exited;
  });
  const send = (message) => gateway.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  send({ id: 1, method: "initialize", params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "<b>agent</b>", version: "1" } } });
  send({ method: "notifications/initialized" });
  send({ id: 2, method: "tools/call", params: { name: "one__echo" } });
  await see(prompts.page, "Asked by");
  assert.deepEqual(await prompts.page.locator("dd").allTextContents(), ["<b>agent</b>", workspace, "one", "echo"]);
});

test("a tool with an app says where that can be seen, and one that is only for its app cannot be tried", async (t) => {
  const ui = (visibility) => ({ ui: { resourceUri: "ui://chart", visibility } });
  const tools = [{ name: "chart", _meta: ui(["model", "app"]) }, { name: "poll", _meta: ui(["app"]) }];
  const { page, view, sidecar, openServer } = await openWindow(t, { servers: { one: fake({ tools }, { alwaysAllow: ["*"] }) } });
  await openServer("one");
  await see(find(page, "listitem", "Tool poll"), "Only for its app.");
  const note = (await sidecar.sendRequest("servers/list", {})).mcpServers[0].tools[0].appNote.replaceAll("`", "");
  for (const name of ["poll", "chart"]) await press(page, name);
  await see(find(page, "listitem", "Tool chart"), note);
  for (const name of ["Try chart", "Run chart"]) await press(page, name);
  await see(find(page, "group", "Result"), note);
  assert.equal(await page.getByText(note).count(), 1);
  assert.equal(await find(page, "button", "Try poll").count(), 0);
  await view.screenshot("app");
});

test("a script's prompt shows the script, and one answer can cover the rest of it", async (t) => {
  const { openPane, prompts, sidecar } = await openWindow(t, { servers: { one: fake() } });
  const code = 'let sum = 0; // <b>\u202e\nfor (const n of [1, 2, 3]) sum += (await mcp.call("one", "echo", { n })).data.n;\nreturn sum;';
  const result = sidecar.sendRequest("tools/call", { name: "run_mcp_script", arguments: { code } });
  await find(prompts.page, "heading", "Run this tool for a script?").waitFor();
  assert.equal(await find(prompts.page, "region", "Script").locator("pre").textContent(), code.replace("\u202e", "\\u202e"));
  await prompts.screenshot("script", [700]);
  await press(prompts.page, "Allow for this script");
  assert.equal((await result).text, "6");
  assert.deepEqual(prompts.answers, [{ approved: true, remember: "script" }]);
  const { page } = await openPane("activity");
  await find(page, "listitem", "Call echo").nth(2).waitFor();
});

const creation = (name, launch) => ({ name: "create_mcp_server", arguments: { name, files: [{ path: "notes.txt", content: "Hello\n" }], ...launch } });

test("a server that a model creates is sandboxed if that is ticked", async (t) => {
  const { prompts, sidecar, entries } = await openWindow(t);
  const result = sidecar.sendRequest("tools/call", creation("dice", fake()));
  await see(prompts.page, /In a sandbox, it .* no network/);
  await find(prompts.page, "checkbox", "Run it in a sandbox", { checked: false }).check();
  await prompts.load();
  await find(prompts.page, "checkbox", "Run it in a sandbox", { checked: true }).waitFor();
  await prompts.screenshot("creation", [250, 700]);
  await press(prompts.page, "Allow once");
  assert.equal((await result).status, "completed");
  assert.ok(entries().dice.sandbox);
});

test("a creation says which server it replaces, and that one works on if it fails", async (t) => {
  const { pane, prompts, sidecar, entries } = await openWindow(t);
  const first = sidecar.sendRequest("tools/call", creation("dice", fake()));
  await press(prompts.page, "Allow once");
  await first;
  const before = entries();
  assert.equal(before.dice.sandbox, undefined);
  const second = sidecar.sendRequest("tools/call", creation("dice", fake({ exitAtStart: 1 })));
  await see(prompts.page, 'replaces the server "dice"');
  await press(prompts.page, "Allow once");
  assert.equal((await second).status, "error");
  assert.deepEqual(entries(), before);
  await see(item(pane, "dice"), "Running");
});

test("consent says of each server whether it is sandboxed", async (t) => {
  const project = { free: fake(), held: fake({}, { sandbox: true }), remote: { type: "sse", url: "http://127.0.0.1:1/sse" } };
  const { prompts } = await openWindow(t, { project });
  await see(find(prompts.page, "region", "held"), /Is sandboxed: .* no network/);
  assert.deepEqual(await prompts.page.locator("h2").allInnerTexts(), ["free runs with your rights", "held runs in a sandbox", "remote connects to"]);
  await prompts.screenshot("confined", [700]);
});
