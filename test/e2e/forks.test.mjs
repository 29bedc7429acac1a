// An editor built on VS Code may lack its chat and agent APIs. This one has them taken away.
import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fake, until } from "../shim/fixtures.mjs";
import { Editor } from "./editor.mjs";

const withoutNewerApis = `"use strict";
require = ((load) => (name) => {
  if (name !== "vscode") return load(name);
  const members = Object.entries(Object.getOwnPropertyDescriptors(load(name)));
  return Object.defineProperties({}, Object.fromEntries(members.filter(([key]) => !/^(chat$|lm$|Chat|LanguageModel|Mcp)/.test(key))));
})(require);
`;

const editor = new Editor({
  prepare(editor) {
    const main = join(editor.installed, "extension/dist/main.js");
    writeFileSync(main, withoutNewerApis + readFileSync(main, "utf8"));
    editor.configureMachine({ "rooMcp.agentMode.enabled": true });
    editor.servers = { fake: fake() };
  },
});

editor.test("without them the view, the prompts and the API work, and the log says what is missing", async () => {
  await editor.statusItem.getByText("13 tools").waitFor();
  await editor.command("Roo MCP: Show Servers");
  await editor.view.getByText("Running").waitFor();
  await editor.startCall("mcp--fake--echo", { n: 1 });
  await editor.answer("Allow once");
  assert.deepEqual(await editor.callResult(), { status: "completed", text: '{"n":1}' });
  await editor.command("Roo MCP: Show Log");
  for (const feature of ["@mcp", "Agent mode"]) await editor.page.locator(".output-view").getByText(`${feature} is not available`).waitFor();
});

editor.test("a command that advice names exists in the editor's terminal", async () => {
  const listing = join(editor.dir, "listing");
  await editor.command("Terminal: Create New Terminal");
  await editor.page.locator(".terminal.xterm.focus .terminal-command-decoration").first().waitFor(); // the prompt
  await editor.page.keyboard.type(`roo-mcp-sidecar servers >${listing}.new 2>&1; mv ${listing}.new ${listing}\n`);
  await until(() => existsSync(listing));
  assert.match(readFileSync(listing, "utf8"), /fake/);
});
