// Trust, consent, approval, elicitation and secrets, with the example extension making the calls.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { fake, readJson, seen, until, writeJson } from "../shim/fixtures.mjs";
import { Editor } from "./editor.mjs";
import { startRemote } from "./remote.mjs";

const editor = new Editor({
  flags: [],
  prepare(editor) {
    editor.configure({ "security.workspace.trust.startupPrompt": "never" });
    writeJson(editor.projectConfig, { mcpServers: { local: fake({ journal: editor.journal }) } });
  },
});
const calls = () => seen(editor.journal, "tools/call").map((event) => event.params.arguments);
const asks = (text) => editor.prompt.getByText(text).first().waitFor();
const viewButton = (name) => editor.view.getByRole("button", { name, exact: true });

editor.test("a project's server waits for trust, and then for consent to its exact command", async () => {
  await editor.command("Roo MCP: Show Servers");
  await viewButton("Manage trust for local").click();
  await editor.page.locator(".workspace-trust-editor").getByRole("button", { name: "Trust", exact: true }).click();
  await asks(fake().command);
  // In 1.114 the prompt covers the dialog's Close button, and in 1.151 the dialog covers the prompt.
  const close = editor.page.locator(".monaco-modal-editor-block").getByRole("button", { name: /^Close Modal/ });
  const closed = await close.click({ timeout: 10_000 }).then(() => true, () => false);
  await editor.answer("Deny");
  await editor.tab("MCP: Start Project Servers").waitFor({ state: "detached" });
  assert.deepEqual(seen(editor.journal, "start"), []);

  if (!closed) await close.click();
  await viewButton("Review local").click();
  await editor.answer("Allow");
  await editor.statusItem.getByText("13 tools").waitFor();
});

editor.test("a denial carries feedback to the caller, and nothing to the server", async () => {
  await editor.startCall("mcp--local--echo", { path: "<b>notes.txt</b>" });
  await asks('"path": "<b>notes.txt</b>"');
  await editor.statusItem.getByText("1 prompt").waitFor();
  await editor.prompt.getByRole("textbox", { name: "Feedback for the model" }).fill("use another file");
  await editor.answer("Deny");
  const { status, text } = await editor.callResult();
  assert.equal(status, "denied");
  assert.match(text, /use another file/);
  assert.deepEqual(calls(), []);
});

editor.test("an approval lets the call through", async () => {
  await editor.startCall("mcp--local--echo", { n: 1 });
  await editor.answer("Allow once");
  assert.deepEqual(await editor.callResult(), { status: "completed", text: '{"n":1}' });
});

editor.test("prompts queue, and closing the panel denies them all", async () => {
  await editor.startCall("mcp--local--echo", { n: 2 });
  await editor.startCall("mcp--local--echo", { n: 3 });
  await editor.statusItem.getByText("2 prompts").waitFor();
  await asks('"n": 2');
  await editor.tab("MCP: Approve a Call").click({ button: "middle" });
  assert.equal((await editor.callResult()).status, "denied");
  assert.equal((await editor.callResult()).status, "denied");
  assert.deepEqual(calls(), [{ n: 1 }]);
});

editor.test("cancelling a call takes its prompt down", async () => {
  await editor.startCall("mcp--local--echo", { n: 4 });
  await asks('"n": 4');
  await editor.page.locator(".notification-list-item").getByRole("button", { name: "Cancel" }).click();
  assert.equal((await editor.callResult()).status, "error");
  await editor.tab("MCP: Approve a Call").waitFor({ state: "detached" });
});

editor.test("a caller shows the prompt in its own interface", async () => {
  await editor.startCall("mcp--local--echo", { n: 5 }, "Example: Call with Own Approval");
  await editor.page.locator(".quick-input-title").getByText("local: echo").waitFor();
  await editor.pick("Allow");
  assert.equal((await editor.callResult()).status, "completed");
  assert.deepEqual(calls(), [{ n: 1 }, { n: 5 }]);
});

editor.test("another agent's prompt comes to this window, under the agent's name", async () => {
  const agent = new Client({ name: "headless-agent", version: "1" });
  const command = join(editor.installed, "bin/roo-mcp-sidecar");
  await agent.connect(new StdioClientTransport({ command, args: ["gateway", "--approval", "editor", "--workspace", editor.project], env: { HOME: editor.home } }));
  try {
    const { name } = (await agent.listTools()).tools.find((tool) => tool.name.endsWith("echo"));
    const result = agent.callTool({ name, arguments: { n: 6 } });
    await asks("headless-agent");
    await editor.screenshot("agent");
    await editor.answer("Allow once");
    assert.equal((await result).content[0].text, '{"n":6}');
  } finally {
    await agent.close();
  }
});

editor.test("a server's form is filled in, after its tool is allowed permanently", async () => {
  const requestedSchema = { type: "object", properties: { city: { type: "string", title: "City" } }, required: ["city"] };
  await editor.startCall("mcp--local--elicit", { params: { message: "Where to?", requestedSchema } });
  await editor.answer("Always allow");
  await editor.prompt.getByRole("textbox", { name: "City" }).fill("Oslo");
  await editor.screenshot("elicitation");
  await editor.answer("Submit");
  assert.deepEqual(JSON.parse((await editor.callResult()).text), { action: "accept", content: { city: "Oslo" } });
  assert.deepEqual(readJson(editor.projectConfig).mcpServers.local.alwaysAllow, ["elicit"]);
});

editor.test("a server's page opens, at its exact address, once the user accepts", async () => {
  const { origin, visits } = await startRemote();
  const url = `${origin}/pay?next=a%26b%2Bc`;
  await editor.startCall("mcp--local--elicit", { params: { mode: "url", message: "Pay here", url, elicitationId: "1" } });
  await asks(url);
  assert.deepEqual(visits, []);
  await editor.answer("Open page");
  const opened = await editor.followLink();
  assert.equal(await until(() => visits[0]), "/pay?next=a%26b%2Bc");
  await opened.close();
  assert.equal(JSON.parse((await editor.callResult()).text).action, "accept");
});

editor.test("a page that is not opened after all is not accepted", async () => {
  const { origin, visits } = await startRemote();
  await editor.startCall("mcp--local--elicit", { params: { mode: "url", message: "Pay again", url: `${origin}/pay`, elicitationId: "2" } });
  await editor.answer("Open page");
  await editor.refuseLink();
  await editor.page.locator(".dialog-message-text").getByText("completed").waitFor();
  assert.equal(JSON.parse((await editor.callResult()).text).action, "cancel");
  assert.deepEqual(visits, []);
});

editor.test("a secret is asked for in a masked field, and reaches only its server", async () => {
  editor.servers = { keyed: fake({}, { env: { KEY: "${secret:API_KEY}" }, alwaysAllow: ["env"] }) };
  await editor.prompt.locator('input[type="password"]').fill("open-sesame");
  await editor.answer("Save");
  await editor.statusItem.getByText("26 tools").waitFor();
  await editor.startCall("mcp--keyed--env");
  assert.match((await editor.callResult()).text, /open-sesame/);
  assert.doesNotMatch(readFileSync(editor.globalConfig, "utf8"), /open-sesame/);
});
