// Managing servers in the Servers pane and on their pages.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { serveMcp } from "../e2e/remote.mjs";
import { fake, until, writeJson } from "../shim/fixtures.mjs";
import { access, drawn, find, focused, item, press, see, tab } from "./browser.mjs";
import { newFolder, openWindow, serve } from "./window.mjs";

test("each state is in words, with its remedy", async (t) => {
  const { pane, page, side, openServer, editorAction, configPath } = await openWindow(t, {
    servers: {
      github: fake({ resources: true }),
      "a-server-with-a-name-that-is-far-too-long": fake(),
      postgres: fake({}, { disabled: true }),
      missing: { command: "no-such-program" },
      docs: { url: "http://127.0.0.1:1/mcp" },
    },
    project: { local: fake() },
  });
  await see(item(pane, "github"), /Running · Global · ~\d+ tokens/);
  await see(item(pane, "postgres"), "Disabled · Global");
  await see(item(pane, "missing"), "no-such-program");
  await see(item(pane, "local"), "Needs consent · Project");
  await find(pane, "button", "Review local").waitFor();
  await see(pane, "26 tools from 2 servers");
  assert.match(await item(pane, "local").locator(".advice").innerText(), /give consent\.$/);
  await side.screenshot("servers");

  await press(pane, "Detect type of docs");
  await press(item(pane, "docs"), "Dismiss error");
  await item(pane, "docs").getByRole("alert").waitFor({ state: "detached" });
  await press(pane, "Show the log of missing");
  await see(find(page, "log", "Log lines of missing"), "no-such-program");
  await press(pane, "Edit missing");
  assert.equal((await editorAction()).params.path, configPath);
  await openServer("github");
  await press(page, "Edit github");
  assert.deepEqual((await editorAction()).params, { path: configPath, line: 3 });
});

test("a server's controls change its entry", async (t) => {
  const { pane, page, view, openServer, entries } = await openWindow(t, { servers: { one: fake() } });
  await openServer("one");
  await access(page, "echo", "Allow").click();
  await access(page, "raw", "Off").click();
  await tab(page, "Options");
  await find(page, "spinbutton", "Timeout for one in seconds").fill("90");
  await page.keyboard.press("Enter");
  await find(page, "switch", "Start one on first use").click();
  await until(() => entries().one.lazy);
  await view.screenshot("options");
  await find(pane, "switch", "Enable one").click();
  await until(() => entries().one.disabled);
  assert.deepEqual(entries().one, fake({}, { alwaysAllow: ["echo"], disabledTools: ["raw"], timeout: 90, lazy: true, disabled: true }));
  await see(item(pane, "one"), "Disabled");
});

test("restart starts a new process, and the log follows it", async (t) => {
  const { pane, page, openServer } = await openWindow(t, { servers: { one: fake({ stderr: "hello from stderr\n" }) } });
  await see(pane, "Running");
  await openServer("one", "Log");
  const greetings = find(page, "log", "Log lines of one").getByText("hello from stderr");
  await greetings.waitFor();
  await press(pane, "Restart one");
  await greetings.nth(1).waitFor();
  assert.equal(await greetings.count(), 2);
});

test("a change that is not saved shows why and puts its control back", async (t) => {
  const { pane, page, openServer, configPath } = await openWindow(t, { servers: { one: fake() } });
  await openServer("one", "Options");
  const timeout = find(page, "spinbutton", "Timeout for one in seconds");
  await timeout.fill("99999");
  await timeout.press("Enter");
  await see(page.getByRole("alert"), "3600");
  assert.equal(await timeout.inputValue(), "60");

  writeFileSync(configPath, '{"mcpServers": {');
  await find(pane, "button", "Open mcp_settings.json").waitFor();
  await find(page, "switch", "Enable one").click();
  await page.getByRole("alert").nth(1).waitFor();
  assert.equal(await find(page, "switch", "Enable one").isChecked(), true);

  writeJson(configPath, { mcpServers: { one: fake() } });
  await page.getByRole("alert").nth(1).waitFor({ state: "detached" });
  assert.match(await page.getByRole("alert").innerText(), /3600/);
});

test("a server that takes a deleted one's name starts clean", async (t) => {
  const servers = { one: fake({}, { alwaysAllow: ["*"] }), two: fake() };
  const { pane, page, openServer, configPath } = await openWindow(t, { servers });
  await openServer("one");
  for (const name of ["echo", "Try echo", "Run echo"]) await press(page, name);
  await see(find(page, "group", "Result"), "Completed");
  await press(pane, "Delete one");
  writeJson(configPath, { mcpServers: { two: servers.two } });
  await see(page, "is no longer configured");
  writeJson(configPath, { mcpServers: servers });
  await find(page, "button", "echo", { expanded: false }).click();
  await find(page, "button", "Try echo").waitFor();
  await see(item(pane, "one"), "Running");
  assert.equal(await pane.getByRole("alertdialog").count(), 0);
});

test("an error is a sentence with a button, and a long one folds", async (t) => {
  const { origin, stop } = await serve(t, serveMcp);
  stop();
  const { origin: silent } = await serve(t, () => {});
  const { pane, side } = await openWindow(t, {
    servers: {
      refused: { type: "streamable-http", url: origin },
      silent: { type: "streamable-http", url: silent, startTimeout: 1 },
      noisy: fake({ exitAtStart: 1, stderr: `${"A line of a stack trace.\n".repeat(5)}The end.\n` }),
    },
  });
  for (const name of ["refused", "silent", "noisy"]) await find(pane, "button", `Retry ${name}`).waitFor();
  assert.doesNotMatch(await item(pane, "noisy").innerText(), /The end/);
  await side.screenshot("errors");
  for (const name of ["noisy", "refused", "silent"]) {
    const more = find(item(pane, name), "button", "Show more");
    if (await more.count()) await more.click();
  }
  await see(item(pane, "noisy"), "The end.");
  assert.doesNotMatch(await pane.getByRole("main").innerText(), /dial tcp|context deadline|--\w|roo-mcp-sidecar /);
});

test("delete asks first, and Enter keeps the server", async (t) => {
  const { pane, side, entries } = await openWindow(t, { servers: { one: fake(), two: fake() } });
  await press(pane, "Delete one");
  await focused(find(pane, "button", "Keep one"));
  await side.screenshot("delete");
  await pane.keyboard.press("Enter");
  await focused(find(pane, "button", "Delete one"));
  assert.deepEqual(Object.keys(entries()), ["one", "two"]);

  await press(pane, "Delete one");
  await press(pane, "Confirm delete one");
  await item(pane, "one").waitFor({ state: "detached" });
  assert.deepEqual(Object.keys(entries()), ["two"]);
  await focused(find(pane, "searchbox", "Filter servers and tools"));
});

test("one name in both files is two rows, each editing its own file", async (t) => {
  const { pane, prompts, entries, projectEntries } = await openWindow(t, { servers: { db: fake() }, project: { db: fake({ resources: true }) } });
  await press(prompts.page, "Allow");
  await item(pane, "db").filter({ hasText: "Overridden · Global" }).getByRole("switch").click();
  await until(() => entries().db.disabled);
  assert.equal(projectEntries().db.disabled, undefined);
});

test("the switches are saved", async (t) => {
  const { pane, page, view, actions, configPath } = await openWindow(t, { servers: { one: fake() } });
  await actions.openPage({ page: "settings" });
  await find(page, "switch", "Auto-approval").click();
  await view.screenshot("settings");
  await find(page, "switch", "Enable MCP servers").click();
  await see(item(pane, "one"), "MCP is off");
  await press(pane, "Turn on MCP");
  await see(item(pane, "one"), "Running");
  await find(page, "switch", "Enable MCP servers", { checked: true }).waitFor();
  assert.match(readFileSync(path.join(configPath, "../settings.json"), "utf8"), /"autoApprovalEnabled": ?false/);
});

test("Restricted Mode and a dead sidecar each lead to their command", async (t) => {
  const { pane, side, setStatus, editorAction } = await openWindow(t, { project: { local: fake() }, trusted: false });
  await press(pane, "Manage trust for local");
  assert.deepEqual((await editorAction()).params, { command: "manageTrust" });
  setStatus({ state: "failed", message: "It exited with code 2." });
  await see(pane, "It exited with code 2.");
  await side.screenshot("outage");
  await press(pane, "Restart sidecar");
  assert.deepEqual((await editorAction()).params, { command: "restartSidecar" });
  setStatus({ state: "running" });
  await drawn(pane);
  assert.equal(await pane.getByText("It exited").count(), 0);
});

test("a switch shares a local server, and its row counts the clients", async (t) => {
  const home = newFolder();
  const servers = { one: fake({}, { linger: 0 }), remote: { type: "streamable-http", url: "http://127.0.0.1:1/mcp", disabled: true } };
  const { pane, page, side, openServer, entries } = await openWindow(t, { home, servers });
  await openServer("one", "Options");
  await find(page, "switch", "Share one").click();
  await see(item(pane, "one"), "Shared, 1 client");
  assert.equal(entries().one.shared, "workspace");
  await openWindow(t, { home, servers: entries() });
  await see(item(pane, "one"), "Shared, 2 clients");
  await openServer("remote", "Options");
  await find(page, "switch", "Start remote on first use").waitFor();
  assert.equal(await find(page, "switch", "Share remote").count(), 0);
  await side.screenshot("shared");
});

test("a remote server that has stopped is not said to run", async (t) => {
  const { origin, stop } = await serve(t, serveMcp);
  const { pane } = await openWindow(t, { servers: { remote: { type: "streamable-http", url: origin } } });
  await see(item(pane, "remote"), "Running");
  stop();
  await see(item(pane, "remote"), "Down, trying again");
});

test("a row tells what npx is installing", async (t) => {
  const { origin } = await serve(t, (request, response) => {
    if (request.url.endsWith(".tgz")) return; // the download never ends
    const release = { name: "notes-mcp", version: "1.0.0", bin: { notes: "index.js" }, dist: { tarball: `${origin}/notes.tgz` } };
    response.setHeader("Content-Type", "application/json").end(JSON.stringify({ name: release.name, "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": release } }));
  });
  const home = newFolder();
  writeFileSync(path.join(home, ".npmrc"), `registry=${origin}\n`);
  const { pane, side } = await openWindow(t, { home, servers: { notes: { command: "npx", args: ["-y", "notes-mcp"] } } });
  await see(item(pane, "notes"), "Installing notes-mcp");
  await see(item(pane, "notes"), "Starting");
  await side.screenshot("installing");
});
