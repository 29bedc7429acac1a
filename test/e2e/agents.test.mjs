// @mcp and VS Code's own agent reach real servers, with a scripted model.
import assert from "node:assert/strict";
import { join } from "node:path";
import { fake, readLines, seen, until } from "../shim/fixtures.mjs";
import { Editor, everything } from "./editor.mjs";

const editor = new Editor({
  extensions: ["test/e2e/scripted"],
  prepare(editor) {
    editor.servers = { everything, fake: fake({ journal: editor.journal }, { alwaysAllow: ["hang"] }) };
  },
});
const replies = (text) => editor.chatReply.getByText(text).first().waitFor();
const sum = (a, b) => ({ name: "mcp--everything--get-sum", input: { a, b } });
const lastResult = () => editor.modelRequest.messages.at(-1)[0].result;

const diceServer = `
require("node:readline").createInterface(process.stdin).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "dice", version: "1" } },
    "tools/list": { tools: [{ name: "roll", description: "Rolls a die.", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text: "Rolled a " + require("./face.json") }] },
  }[method];
  const answer = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});`;

editor.test("@mcp calls a real server through approval", async () => {
  await editor.statusItem.getByText(/\d+ tools/).waitFor();
  await editor.chatWith("Scripted");
  await editor.chat("@mcp", "add 19 and 23", [sum(19, 23), "That makes forty-two."]);
  await editor.answer("Allow for this task");
  await replies("That makes forty-two.");
  await replies("The sum of 19 and 23 is 42.");
  assert.deepEqual(lastResult(), ["The sum of 19 and 23 is 42."]);
  assert.ok(editor.modelRequest.tools.includes("mcp--everything--echo"));
});

editor.test("the next message has the history, and the task's approval", async () => {
  await editor.chat("@mcp", "and one more", [sum(42, 1), "Forty-three."]);
  await replies("Forty-three.");
  assert.deepEqual(editor.modelRequest.messages.slice(1, 6), [
    ["add 19 and 23"],
    [{ call: "mcp--everything--get-sum" }],
    [{ result: ["The sum of 19 and 23 is 42."] }],
    ["That makes forty-two."],
    ["and one more"],
  ]);
});

editor.test("an image is shown, and given to the model", async () => {
  await editor.chat("@mcp", "show the logo", [{ name: "mcp--everything--get-tiny-image", input: {} }, "There it is."]);
  await editor.answer("Allow once");
  await replies("There it is.");
  await until(() => editor.chatReply.locator('img[src^="data:image/png"]').evaluate((image) => image.naturalWidth > 0));
  assert.deepEqual(lastResult().at(-1), { mimeType: "image/png" });
  await editor.screenshot("chat");
});

editor.test("a result is shown as text, whatever Markdown it holds", async () => {
  const message = "\n```\n[click](command:workbench.action.closeWindow) <b>bold</b>";
  await editor.chat("@mcp", "say it back", [{ name: "mcp--everything--echo", input: { message } }, "Said."]);
  await editor.answer("Allow once");
  await replies("Said.");
  await editor.chatReply.locator("blockquote code").getByText("[click](command:workbench.action.closeWindow) <b>bold</b>").waitFor();
});

editor.test("a denial reads as a sentence, and the focus comes back to the chat", async () => {
  await editor.chat("@mcp", "say no", [{ name: "mcp--everything--echo", input: { message: "no" } }, "Left alone."]);
  await editor.answerByKeyboard("Deny");
  await replies("Left alone.");
  await editor.page.locator(".interactive-input-part .monaco-editor.focused").waitFor();
  const shown = editor.chatReply.locator("blockquote code");
  assert.doesNotMatch(await shown.innerText(), /[{}]/);
  assert.equal(JSON.parse(lastResult()[0]).status, "denied");
});

editor.test("three mistakes in a row stop the loop", async () => {
  await editor.chat("@mcp", "use a made-up tool", Array(5).fill({ name: "mcp--everything--made-up", input: {} }));
  await replies("3 invalid tool calls in a row");
  assert.equal(editor.modelRequest.messages.filter(([part]) => part.call === "mcp--everything--made-up").length, 2);
});

editor.test("cancelling the reply cancels the call at its server", async () => {
  await editor.chat("@mcp", "wait for ever", [{ name: "mcp--fake--hang", input: {} }]);
  await until(() => seen(editor.journal, "tools/call").length);
  await replies("Calling hang (fake)…");
  await editor.cancelChat();
  await editor.screenshot("cancelled");
  await until(() => seen(editor.journal, "notifications/cancelled").length);
});

editor.test("'add a tool that…' ends in a new server, whose tool is then called", async () => {
  const files = [{ path: "server.cjs", content: diceServer }];
  const install = ["node", "-e", "require('fs').writeFileSync('face.json', '4')"];
  await editor.chat("@mcp", "add a tool that rolls a die", [
    { name: "create_mcp_server", input: { name: "dice", files, install, command: "node", args: ["server.cjs"] } },
    { name: "mcp--dice--roll", input: {} },
    "Your die is ready.",
  ]);
  await editor.prompt.getByRole("region", { name: "Files and commands" }).getByText("Rolls a die.").waitFor();
  await editor.screenshot("create");
  await editor.answer("Allow once");
  await editor.prompt.getByRole("heading", { name: "Run this tool?" }).waitFor();
  await editor.answer("Allow once");
  await replies("Your die is ready.");
  assert.deepEqual(lastResult(), ["Rolled a 4"]);
  assert.ok(editor.modelRequest.tools.includes("mcp--dice--roll"));
  assert.equal(editor.servers.dice.command, "node");
});

editor.test("behind its setting, the model writes a script, and one answer covers its calls", async () => {
  assert.ok(!editor.modelRequest.tools.includes("run_mcp_script"));
  editor.configureMachine({ "rooMcp.scripts": true });
  // Nothing shows when the editor has read its settings.
  let tries = 0;
  await until(async () => {
    await editor.chat("@mcp", `can you script, ${++tries}`, [`Answer ${tries}.`]);
    await replies(`Answer ${tries}.`);
    return editor.modelRequest.tools.includes("run_mcp_script");
  });
  const code = 'let sum = 0;\nfor (const n of [20, 22]) sum += (await mcp.call("fake", "echo", { n })).data.n;\nreturn sum;';
  await editor.chat("@mcp", "add them up", [{ name: "run_mcp_script", input: { code } }, "Added up."]);
  await editor.prompt.getByRole("region", { name: "Script" }).getByText("return sum;").waitFor();
  await editor.answer("Allow for this script");
  await replies("Added up.");
  assert.deepEqual(lastResult(), ["42"]);
});

editor.test("with creation switched off, the model gets neither the tool nor its text", async () => {
  assert.match(editor.modelRequest.messages[0][0], /create_mcp_server/);
  await editor.command("Roo MCP: Open Settings and Secrets");
  const creation = editor.webview("page").getByRole("switch", { name: "Enable server creation", exact: true });
  await creation.press("Space");
  await until(() => readLines(join(editor.globalConfig, "../settings.json"))[0]?.data.enableMcpServerCreation === false);
  await editor.chat("@mcp", "add another", ["I cannot."]);
  await replies("I cannot.");
  assert.doesNotMatch(JSON.stringify([editor.modelRequest.tools, editor.modelRequest.messages[0]]), /create_mcp_server/);
});

editor.test("behind its setting, vscode.lm reaches a tool of the running sidecar, and VS Code asks", async () => {
  await editor.chat("@probe", "fake__echo off");
  await replies("No such tool.");

  editor.configureMachine({ "rooMcp.agentMode.enabled": true });
  await editor.command("MCP: List Servers");
  await editor.page.locator(".quick-input-list .monaco-list-row").filter({ hasText: /^roo/ }).waitFor();
  await editor.page.keyboard.press("Escape");

  await editor.chat("@probe", "fake__echo hello");
  await editor.chatReply.getByRole("button", { name: /^Allow/ }).first().click();
  await replies('The tool said: {"message":"hello"}');
  assert.equal(seen(editor.journal, "start").length, 1);
});

editor.test("agent mode's calls run side by side, and its cancellation reaches the server", async () => {
  await editor.chat("@probe", "fake__echo a b c");
  await replies('The tool said: {"message":"a"} {"message":"b"} {"message":"c"}');

  const hanging = () => seen(editor.journal, "tools/call").filter(({ params }) => params.name === "hang").length;
  await editor.chat("@probe", "fake__hang on");
  await editor.chatReply.getByRole("button", { name: /^Allow/ }).first().click();
  await until(() => hanging() === 2);
  await editor.page.locator(".interactive-input-part .monaco-editor").click();
  await editor.page.keyboard.press("Control+Escape");
  await until(() => seen(editor.journal, "notifications/cancelled").length === 2);
});

editor.test("vscode.lm reaches the sidecar that replaces a killed one", async () => {
  const { pid } = editor.sidecarProcesses().find(({ command }) => command === "serve");
  process.kill(pid, "SIGKILL");
  await until(() => seen(editor.journal, "start").length === 2);
  await editor.statusItem.getByText(/\d+ tools/).waitFor();
  await editor.chat("@probe", "fake__echo again");
  await replies('The tool said: {"message":"again"}');
});
