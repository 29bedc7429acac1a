// Rules, confinement, scripts and other agents, as the view and its questions show them.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { fake } from "../shim/fixtures.mjs";
import { find, press, see } from "./browser.mjs";
import { binary, newFolder, openWindow } from "./window.mjs";

test("the view lists the rules, a question names the one that asks, and a narrower grant becomes one", async (t) => {
  const rules = [
    { tool: "crash", action: "deny", reason: "It takes the server down." },
    { tool: "echo", when: { path: { contains: ".env" } }, action: "ask" },
  ];
  const { page, view, questions, call, workspace, entries } = await openWindow(t, { servers: { one: fake({}, { rules }) } });
  for (const name of ["one", "Rules of one"]) await press(page, name);
  await see(find(page, "listitem", "rule 1"), "It takes the server down.");
  await see(find(page, "listitem", "Tool crash"), "Denied");
  await see(find(page, "listitem", "Tool echo"), "By rule");

  const ruled = call("one", "echo", { path: path.join(workspace, ".env") });
  await see(questions.page.locator("dd"), /rule 2.*\.env/);
  await questions.photograph("ruled", [700]);
  assert.equal(await questions.page.getByRole("button", { name: /^Always/ }).count(), 0);
  await press(questions.page, "Deny");
  assert.equal((await ruled).status, "denied");

  const docs = path.join(workspace, "docs");
  mkdirSync(docs);
  const granted = call("one", "echo", { path: path.join(docs, "a.md") });
  const grant = questions.page.getByRole("button", { name: /^Always under .*docs/, disabled: false });
  await grant.waitFor();
  await questions.photograph("grants", [250, 700]);
  await grant.click();
  await granted;
  assert.equal(entries().one.alwaysAllow, undefined);
  await see(find(page, "listitem", "rule 3"), /Allow echo when path is under .*docs/);
  assert.equal((await call("one", "echo", { path: path.join(docs, "b.md") })).status, "completed");
  await view.photograph("rules", [250]);
});

test("another agent's question names it", async (t) => {
  const home = newFolder();
  const { questions, workspace, configPath } = await openWindow(t, { home, servers: { one: fake() } });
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
  await see(questions.page, "Asked by");
  assert.deepEqual(await questions.page.locator("dd").allTextContents(), ["<b>agent</b>", workspace, "one", "echo"]);
});

test("a tool with an app says where that can be seen, and one that is only for its app cannot be tried", async (t) => {
  const ui = (visibility) => ({ ui: { resourceUri: "ui://chart", visibility } });
  const tools = [{ name: "chart", _meta: ui(["model", "app"]) }, { name: "poll", _meta: ui(["app"]) }];
  const { page, view, sidecar } = await openWindow(t, { servers: { one: fake({ tools }, { alwaysAllow: ["*"] }) } });
  await press(page, "one");
  await see(find(page, "listitem", "Tool poll"), "Only for its app.");
  for (const name of ["poll", "chart", "Try chart", "Run chart"]) await press(page, name);
  const [{ appNote }] = (await sidecar.sendRequest("servers/list", {})).mcpServers[0].tools;
  await see(find(page, "group", "Result"), appNote.replaceAll("`", ""));
  assert.equal(await find(page, "button", "Try poll").count(), 0);
  await view.photograph("app", [250]);
});
