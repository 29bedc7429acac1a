// Adding and importing what people paste.

import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { serveMcp } from "../e2e/remote.mjs";
import { fake, until, writeJson } from "../shim/fixtures.mjs";
import { addServer, fill, find, focused, item, press, see } from "./browser.mjs";
import { newFolder, openWindow, serve } from "./window.mjs";

test("a command line is read as a shell would read it", async (t) => {
  const { pane, page, entries } = await openWindow(t);
  await addServer({ pane, page }, 'srv $HOME/notes --match "\\d+" # a comment');
  await item(pane, "srv").waitFor();
  assert.deepEqual(entries().srv, { command: "srv", args: ["${userHome}/notes", "--match", "\\d+"] });
});

test("an address without a scheme is a remote server, whose type is being detected until it answers", async (t) => {
  let answer;
  const held = new Promise((resolve) => (answer = resolve));
  const { origin } = await serve(t, (request, response) => held.then(() => serveMcp(request, response)));
  const { pane, page, side, entries } = await openWindow(t);
  await addServer({ pane, page }, `${new URL(origin).host}/mcp`, { name: "remote" });
  await see(item(pane, "remote"), "Detecting");
  await side.screenshot("detecting");
  answer();
  await see(item(pane, "remote"), "Running");
  assert.deepEqual(entries().remote, { type: "streamable-http", url: `${origin}/mcp` });
});

test("a project's SSE server is left alone until there is consent, and then gets its type", async (t) => {
  const sessions = new Map();
  let visits = 0;
  const { origin } = await serve(t, (request, response) => {
    visits++;
    const session = sessions.get(new URL(request.url, origin).searchParams.get("sessionId"));
    if (session) return session.handlePostMessage(request, response);
    if (request.method !== "GET") return response.writeHead(405).end();
    const transport = new SSEServerTransport("/messages", response);
    sessions.set(transport.sessionId, transport);
    return new McpServer({ name: "old", version: "1" }).connect(transport);
  });
  const { pane, page, prompts, projectEntries } = await openWindow(t);
  await addServer({ pane, page }, `${origin}/events`, { name: "old", file: "Project: shop" });
  await see(item(pane, "old"), "Needs consent");
  assert.equal(visits, 0);
  await press(prompts.page, "Allow");
  await see(item(pane, "old"), "Running");
  assert.deepEqual(projectEntries().old, { type: "sse", url: `${origin}/events` });
  assert.equal(prompts.waiting(), 0);
});

test("a namesake from a second client is imported under a new name", async (t) => {
  const home = newFolder();
  const [first, second] = [fake(), fake({ resources: true })];
  writeJson(path.join(home, ".claude.json"), { mcpServers: { notes: first } });
  writeJson(path.join(home, ".cursor/mcp.json"), { mcpServers: { notes: second } });
  const { pane, page, view, entries } = await openWindow(t, { home });
  await press(pane, "Import from Other Clients");
  await see(find(page, "group", "Cursor"), "notes-cursor renamed from notes");
  await view.screenshot("namesakes");
  await press(page, "Import selected");
  await see(item(pane, "notes-cursor"), "Running");
  assert.deepEqual(entries(), { notes: first, "notes-cursor": second });
});

test("a file is found under ~, in the workspace, or with the picker", async (t) => {
  const home = newFolder();
  for (const file of ["saved/home.json", "shop/team.json", "picked.json"]) {
    writeJson(path.join(home, file), { mcpServers: { [path.parse(file).name]: fake({ instructions: file }) } });
  }
  const { pane, page, actions, entries } = await openWindow(t, { home });
  await press(pane, "Import from Other Clients");
  for (const [file, name] of [["~/saved/home.json", "home"], ["./team.json", "team"]]) {
    await fill(page, "Path of a config file", file);
    await press(page, "Look");
    await page.getByRole("checkbox", { name: `Import ${name} from` }).waitFor();
  }
  actions.pickFile = () => ({ path: path.join(home, "picked.json") });
  await press(page, "Browse…");
  await page.getByRole("checkbox", { name: "Import picked from" }).waitFor();
  await press(page, "Import selected");
  assert.ok(await until(() => entries().picked));
});

test("another client's command for adding a server adds that server", async (t) => {
  const { pane, page, entries } = await openWindow(t, { settings: { mcpEnabled: false } });
  await addServer({ pane, page }, "claude mcp add notes -- node x.js");
  await item(pane, "notes").waitFor();
  assert.deepEqual(entries().notes.args, ["x.js"]);
});

test("only the checked servers are imported, and the page then closes", async (t) => {
  const home = newFolder();
  writeJson(path.join(home, ".cursor/mcp.json"), { mcpServers: { kept: fake(), left: fake({ resources: true }), broken: {} } });
  const { pane, page, side, entries } = await openWindow(t, { home });
  await see(pane, "You have no MCP servers yet.");
  await side.screenshot("empty");
  await press(pane, "Import from Other Clients");
  await find(page, "checkbox", "Import left from Cursor").uncheck();
  await press(page, "Import selected");
  await see(item(pane, "kept"), "Running");
  assert.deepEqual(Object.keys(entries()), ["kept"]);
  await page.getByRole("main").waitFor({ state: "hidden" });
});

test("a server is added from pasted JSON, and bad input is kept for fixing", async (t) => {
  const { pane, page, view, projectEntries } = await openWindow(t);
  await press(pane, "Add a Server");
  const text = find(page, "textbox", "Command, URL or JSON");
  await focused(text);
  await text.fill('{"mcpServers": ');
  await press(page, "Add");
  await page.getByRole("alert").waitFor();
  assert.equal(await text.inputValue(), '{"mcpServers": ');
  await view.screenshot("add");

  await text.fill(JSON.stringify({ mcpServers: { two: fake() } }));
  await find(page, "combobox", "Save in").selectOption("Project: shop");
  await press(page, "Add");
  await see(item(pane, "two"), "Project");
  assert.deepEqual(Object.keys(projectEntries()), ["two"]);
});
