// Managing servers in the settings view.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { serveMcp } from "../e2e/remote.mjs";
import { fake, until, writeJson } from "../shim/fixtures.mjs";
import { drawn, find, focused, item, press, see } from "./browser.mjs";
import { newFolder, openWindow, serve } from "./window.mjs";

test("each state is in words, with its remedy", async (t) => {
  const { page, view, editorAction, configPath } = await openWindow(t, {
    servers: {
      github: fake({ resources: true }),
      "a-server-with-a-name-that-is-far-too-long": fake(),
      postgres: fake({}, { disabled: true }),
      missing: { command: "no-such-program" },
      docs: { url: "http://127.0.0.1:1/mcp" },
    },
    project: { local: fake() },
  });
  await see(item(page, "github"), /Running · Global · ~\d+ tokens/);
  await see(item(page, "postgres"), "Disabled · Global");
  await see(item(page, "missing"), "no-such-program");
  await see(item(page, "local"), "Needs consent · Project");
  await find(page, "button", "Review local").waitFor();
  await see(page, "26 tools from 2 servers");
  assert.match(await item(page, "local").locator(".advice").innerText(), /give consent\.$/);
  await view.screenshot("servers");

  await press(page, "Detect type of docs");
  await press(item(page, "docs"), "Dismiss error");
  await item(page, "docs").getByRole("alert").waitFor({ state: "detached" });
  await press(page, "Show the log of missing");
  await see(find(page, "log", "Log lines of missing"), "no-such-program");
  await press(page, "Edit missing");
  assert.equal((await editorAction()).params.path, configPath);
  await press(page, "github");
  await press(page, "Edit github");
  assert.deepEqual((await editorAction()).params, { path: configPath, line: 3 });
});

test("a server's controls change its entry", async (t) => {
  const { page, entries } = await openWindow(t, { servers: { one: fake() } });
  await press(page, "one");
  await find(page, "switch", "Always allow echo").click();
  await find(page, "checkbox", "Enable tool raw").click();
  await find(page, "spinbutton", "Timeout for one in seconds").fill("90");
  await page.keyboard.press("Enter");
  await find(page, "switch", "Start one on first use").click();
  await find(page, "switch", "Enable one").click();
  await until(() => entries().one.disabled);
  assert.deepEqual(entries().one, fake({}, { alwaysAllow: ["echo"], disabledTools: ["raw"], timeout: 90, lazy: true, disabled: true }));
  await see(item(page, "one"), "Disabled");
});

test("restart starts a new process, and the log follows it", async (t) => {
  const { page } = await openWindow(t, { servers: { one: fake({ stderr: "hello from stderr\n" }) } });
  await see(page, "Running");
  await press(page, "one");
  await press(page, "Log of one");
  const greetings = find(page, "log", "Log lines of one").getByText("hello from stderr");
  await greetings.waitFor();
  await press(page, "Restart one");
  await greetings.nth(1).waitFor();
  assert.equal(await greetings.count(), 2);
});

test("a change that is not saved shows why and puts its control back", async (t) => {
  const { page, configPath } = await openWindow(t, { servers: { one: fake() } });
  await press(page, "one");
  const timeout = find(page, "spinbutton", "Timeout for one in seconds");
  await timeout.fill("99999");
  await timeout.press("Enter");
  await see(item(page, "one").getByRole("alert"), "3600");
  assert.equal(await timeout.inputValue(), "60");

  writeFileSync(configPath, '{"mcpServers": {');
  await find(page, "button", "Open mcp_settings.json").waitFor();
  await find(page, "switch", "Enable one").click();
  await item(page, "one").getByRole("alert").nth(1).waitFor();
  assert.equal(await find(page, "switch", "Enable one").isChecked(), true);

  writeJson(configPath, { mcpServers: { one: fake() } });
  await item(page, "one").getByRole("alert").nth(1).waitFor({ state: "detached" });
  assert.match(await item(page, "one").getByRole("alert").innerText(), /3600/);
});

test("delete asks first, and Enter keeps the server", async (t) => {
  const { page, view, entries } = await openWindow(t, { servers: { one: fake(), two: fake() } });
  await press(page, "Delete one");
  await focused(find(page, "button", "Keep one"));
  await view.screenshot("delete", [250]);
  await page.keyboard.press("Enter");
  await focused(find(page, "button", "Delete one"));
  assert.deepEqual(Object.keys(entries()), ["one", "two"]);

  await press(page, "Delete one");
  await press(page, "Confirm delete one");
  await item(page, "one").waitFor({ state: "detached" });
  assert.deepEqual(Object.keys(entries()), ["two"]);
  await focused(find(page, "button", "Servers"));
});

test("one name in both files is two rows, each editing its own file", async (t) => {
  const { page, prompts, entries, projectEntries } = await openWindow(t, { servers: { db: fake() }, project: { db: fake({ resources: true }) } });
  await press(prompts.page, "Allow");
  await item(page, "db").filter({ hasText: "Overridden · Global" }).getByRole("switch").click();
  await until(() => entries().db.disabled);
  assert.equal(projectEntries().db.disabled, undefined);
});

test("the switches are saved", async (t) => {
  const { page, configPath } = await openWindow(t, { servers: { one: fake() } });
  await find(page, "switch", "Auto-approval").click();
  await find(page, "switch", "Enable MCP servers").click();
  await see(item(page, "one"), "MCP is off");
  await press(page, "Turn on MCP");
  await see(item(page, "one"), "Running");
  await find(page, "switch", "Enable MCP servers", { checked: true }).waitFor();
  assert.match(readFileSync(path.join(configPath, "../settings.json"), "utf8"), /"autoApprovalEnabled": ?false/);
});

test("the empty view imports the servers that are ticked", async (t) => {
  const home = newFolder();
  writeJson(path.join(home, ".cursor/mcp.json"), { mcpServers: { wanted: fake(), unwanted: fake(), broken: {} } });
  const { page, view, entries } = await openWindow(t, { home });
  await find(page, "checkbox", "Import unwanted from Cursor").uncheck();
  await view.screenshot("empty");
  await press(page, "Import selected");
  await see(item(page, "wanted"), "Running");
  assert.deepEqual(Object.keys(entries()), ["wanted"]);
  await find(page, "region", "Import from other clients").waitFor({ state: "detached" });
});

test("a server is added from pasted JSON, and bad input is kept for fixing", async (t) => {
  const { page, view, projectEntries } = await openWindow(t, { servers: { one: fake() } });
  await see(page, "Running");
  await page.getByPlaceholder("Filter").fill("one");
  await view.post({ type: "reveal", section: "add" });
  const text = find(page, "textbox", "Command, URL or JSON");
  await focused(text);
  await text.fill('{"mcpServers": ');
  await press(page, "Add");
  await page.getByRole("alert").waitFor();
  assert.equal(await text.inputValue(), '{"mcpServers": ');

  await text.fill(JSON.stringify({ mcpServers: { two: fake() } }));
  await find(page, "combobox", "Save in").selectOption("Project: shop");
  await press(page, "Add");
  await see(item(page, "two"), "Project");
  assert.equal(await page.getByPlaceholder("Filter").inputValue(), "");
  assert.deepEqual(Object.keys(projectEntries()), ["two"]);
  await focused(find(page, "button", "Add server"));
  assert.doesNotMatch(await page.evaluate(() => sessionStorage.getItem("state")), /fakeserver/);
});

test("Restricted Mode and a dead sidecar each lead to their command", async (t) => {
  const { page, view, editorAction } = await openWindow(t, { project: { local: fake() }, trusted: false });
  await press(page, "Manage trust for local");
  assert.deepEqual((await editorAction()).params, { command: "manageTrust" });
  await view.post({ type: "sidecar", state: "failed", message: "It exited with code 2." });
  await see(page, "It exited with code 2.");
  await view.screenshot("outage", [250]);
  await press(page, "Restart sidecar");
  assert.deepEqual((await editorAction()).params, { command: "restartSidecar" });
  await view.post({ type: "sidecar", state: "running" });
  await drawn(page);
  assert.equal(await page.getByText("It exited").count(), 0);
});

test("a switch shares a local server, and its row counts the callers", async (t) => {
  const home = newFolder();
  const servers = { one: fake({}, { linger: 0 }), remote: { type: "streamable-http", url: "http://127.0.0.1:1/mcp", disabled: true } };
  const { page, view, entries } = await openWindow(t, { home, servers });
  for (const name of ["one", "remote"]) await press(page, name);
  await find(page, "switch", "Share one").click();
  await see(item(page, "one"), "Shared, 1 caller");
  assert.equal(entries().one.shared, true);
  await openWindow(t, { home, servers: entries() });
  await see(item(page, "one"), "Shared, 2 callers");
  assert.equal(await find(page, "switch", "Share remote").count(), 0);
  await view.screenshot("shared", [250]);
});

test("a remote server that has stopped is not said to run", async (t) => {
  const { origin, stop } = await serve(t, serveMcp);
  const { page } = await openWindow(t, { servers: { remote: { type: "streamable-http", url: origin } } });
  await see(item(page, "remote"), "Running");
  stop();
  await see(item(page, "remote"), "Down, trying again");
});

test("a row tells what npx is installing", async (t) => {
  const { origin } = await serve(t, (request, response) => {
    if (request.url.endsWith(".tgz")) return; // the download never ends
    const release = { name: "notes-mcp", version: "1.0.0", bin: { notes: "index.js" }, dist: { tarball: `${origin}/notes.tgz` } };
    response.setHeader("Content-Type", "application/json").end(JSON.stringify({ name: release.name, "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": release } }));
  });
  const home = newFolder();
  writeFileSync(path.join(home, ".npmrc"), `registry=${origin}\n`);
  const { page, view } = await openWindow(t, { home, servers: { notes: { command: "npx", args: ["-y", "notes-mcp"] } } });
  await see(item(page, "notes"), "Installing notes-mcp");
  await see(item(page, "notes"), "Starting");
  await view.screenshot("installing", [250]);
});
