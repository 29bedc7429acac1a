// What works against a server directly works through the gateway: one client does the same both ways.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { newWorld, realServer } from "./world.mjs";

const server = realServer("server-everything");
const world = newWorld({ one: server });
const ways = [
  { prefix: "", launch: { ...server, stderr: "ignore" } },
  { prefix: "one__", launch: { command: world.command, args: [...world.args, "--approval", "client", "--hints", "server"] } },
];

before(async () => {
  for (const way of ways) {
    way.client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: { form: { applyDefaults: true }, url: {} } } });
    way.client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { name: "Ada" } }));
    await way.client.connect(new StdioClientTransport(way.launch));
  }
});
after(async () => {
  await Promise.all(ways.map(({ client }) => client.close()));
  world.remove();
});

function same(what, observe) {
  test(`${what}: the same both ways`, async () => {
    const [directly, through] = await Promise.all(ways.map(({ client, prefix }) => observe(client, prefix)));
    assert.ok(Object.keys(directly).length > 0);
    assert.deepEqual(through, directly);
  });
}

const byOwnName = (items, prefix, shape = (item) => item) =>
  Object.fromEntries(items.filter(({ name }) => name.startsWith(prefix)).map(({ name, ...item }) => [name.slice(prefix.length), shape(item)]));

for (const [name, args] of [
  ["echo", { message: "<hi> & \u{1F600}" }],
  ["get-sum", { a: 1.5, b: 2 }],
  ["get-tiny-image", {}],
  ["get-structured-content", { location: "Chicago" }],
  ["get-annotated-message", { messageType: "error", includeImage: true }],
  ["get-resource-links", { count: 2 }],
]) {
  same(`a call of ${name}`, (client, prefix) => client.callTool({ name: prefix + name, arguments: args }));
}

same("a form", async (client, prefix) => (await client.callTool({ name: `${prefix}trigger-elicitation-request`, arguments: {} })).content[1]);

// The manual names what is left out: outputSchema, and how a tool runs as a task.
same("tools", async (client, prefix) =>
  byOwnName((await client.listTools()).tools, prefix, ({ title, description, inputSchema: { properties, required }, annotations, icons, _meta }) => ({
    title, description, properties, required, icons, _meta, annotations: { readOnlyHint: false, ...annotations },
  })),
);
same("prompts", async (client, prefix) => byOwnName((await client.listPrompts()).prompts, prefix));
same("a prompt", (client, prefix) => client.getPrompt({ name: `${prefix}args-prompt`, arguments: { city: "Oslo" } }));
same("resources", (client) => client.listResources());
same("templates", (client) => client.listResourceTemplates());
same("a resource", async (client) => client.readResource((await client.listResources()).resources[0]));
same("a completion", (client, prefix) =>
  client.complete({ ref: { type: "ref/prompt", name: `${prefix}completable-prompt` }, argument: { name: "department", value: "E" } }),
);
