// Adding and importing what people paste.

import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { serveMcp } from "../e2e/remote.mjs";
import { fake, until, writeJson } from "../shim/fixtures.mjs";
import { addServer, fill, find, item, press, see } from "./browser.mjs";
import { newFolder, openWindow, serve } from "./window.mjs";

test("a command line is read as a shell would read it", async (t) => {
  const { page, entries } = await openWindow(t);
  await addServer(page, 'srv $HOME/notes --match "\\d+" # a comment');
  await item(page, "srv").waitFor();
  assert.deepEqual(entries().srv, { command: "srv", args: ["${userHome}/notes", "--match", "\\d+"] });
});

test("an address without a scheme is a remote server, whose type is being detected until it answers", async (t) => {
  let answer;
  const held = new Promise((resolve) => (answer = resolve));
  const { origin } = await serve(t, (request, response) => held.then(() => serveMcp(request, response)));
  const { page, view, entries } = await openWindow(t);
  await addServer(page, `${new URL(origin).host}/mcp`, { name: "remote" });
  await see(item(page, "remote"), "Detecting");
  await view.screenshot("detecting", [250]);
  answer();
  await see(item(page, "remote"), "Running");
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
  const { page, prompts, projectEntries } = await openWindow(t);
  await addServer(page, `${origin}/events`, { name: "old", file: "Project: shop" });
  await see(item(page, "old"), "Needs consent");
  assert.equal(visits, 0);
  await press(prompts.page, "Allow");
  await see(item(page, "old"), "Running");
  assert.deepEqual(projectEntries().old, { type: "sse", url: `${origin}/events` });
  assert.equal(prompts.waiting(), 0);
});

test("a namesake from a second client is imported under a new name", async (t) => {
  const home = newFolder();
  const [first, second] = [fake(), fake({ resources: true })];
  writeJson(path.join(home, ".claude.json"), { mcpServers: { notes: first } });
  writeJson(path.join(home, ".cursor/mcp.json"), { mcpServers: { notes: second } });
  const { page, view, entries } = await openWindow(t, { home });
  await see(find(page, "group", "Cursor"), "notes-cursor renamed from notes");
  await view.screenshot("namesakes", [250]);
  await press(page, "Import selected");
  await see(item(page, "notes-cursor"), "Running");
  assert.deepEqual(entries(), { notes: first, "notes-cursor": second });
});

test("a file under ~ is found", async (t) => {
  const home = newFolder();
  writeJson(path.join(home, "saved/servers.json"), { mcpServers: { notes: fake() } });
  const { page, entries } = await openWindow(t, { home });
  await press(page, "Import from a file…");
  await fill(page, "Path of a config file", "~/saved/servers.json");
  await press(page, "Look");
  await press(page, "Import selected");
  assert.ok(await until(() => entries().notes));
});
