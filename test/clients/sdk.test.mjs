import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { newWorld } from "./world.mjs";

const world = newWorld();
const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {} } });
let onQuestion;
client.setRequestHandler(ElicitRequestSchema, ({ params }) => onQuestion(params));

const call = (name, args = {}, options) => client.callTool({ name, arguments: args }, undefined, options);

before(() => client.connect(new StdioClientTransport({ command: world.command, args: world.args })));
after(async () => {
  await client.close();
  world.remove();
});

test("the SDK lists the tools of both servers", async () => {
  const tools = new Map((await client.listTools()).tools.map((tool) => [tool.name, tool]));
  assert.deepEqual(tools.get("everything__get-sum").inputSchema.required, ["a", "b"]);
  assert.equal(tools.get("everything__echo").annotations.readOnlyHint, true);
  assert.equal(tools.get("files__read_text_file").annotations.readOnlyHint, undefined);
});

test("results keep their blocks and structure", async () => {
  assert.equal((await call("everything__echo", { message: "hi" })).content[0].text, "Echo: hi");
  assert.deepEqual((await call("everything__get-tiny-image")).content.map(({ type }) => type), ["text", "image", "text"]);
  const { structuredContent } = await call("everything__get-structured-content", { location: "Chicago" });
  assert.equal(typeof structuredContent.temperature, "number");
});

test("a call that is not always allowed asks first", async () => {
  const write = () => call("files__write_file", { path: world.note, content: "rewritten" });
  onQuestion = () => ({ action: "decline" });
  assert.equal((await write()).isError, true);
  assert.equal(readFileSync(world.note, "utf8"), "a note on disk");
  onQuestion = () => ({ action: "accept", content: {} });
  await write();
  assert.equal((await call("files__read_text_file", { path: world.note })).content[0].text, "rewritten");
});

test("a server's own question reaches the client", async () => {
  onQuestion = ({ message }) => ({ action: "accept", content: { name: message } });
  const { content } = await call("everything__trigger-elicitation-request");
  assert.match(content.map(({ text }) => text).join("\n"), /Name: Server "everything" asks/);
});

test("progress arrives", async () => {
  const reports = [];
  await call("everything__trigger-long-running-operation", { duration: 0.6, steps: 3 }, { onprogress: (report) => reports.push(report) });
  assert.deepEqual(reports[0], { progress: 1, total: 3 });
});

test("resources, links, prompts and completion work", async () => {
  const [{ uri }] = (await client.listResources()).resources;
  assert.equal((await client.readResource({ uri })).contents[0].uri, uri);
  assert.ok((await client.listResourceTemplates()).resourceTemplates.length > 0);
  const link = (await call("everything__get-resource-links", { count: 1 })).content.find(({ type }) => type === "resource_link");
  assert.equal((await client.readResource({ uri: link.uri })).contents[0].uri, link.uri);

  assert.ok((await client.listPrompts()).prompts.some(({ name }) => name === "everything__args-prompt"));
  const { messages } = await client.getPrompt({ name: "everything__args-prompt", arguments: { city: "Oslo" } });
  assert.match(messages[0].content.text, /Oslo/);
  const ref = { type: "ref/prompt", name: "everything__completable-prompt" };
  assert.deepEqual((await client.complete({ ref, argument: { name: "department", value: "Eng" } })).completion.values, ["Engineering"]);
});
