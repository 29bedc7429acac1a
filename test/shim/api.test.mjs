import assert from "node:assert/strict";
import { test } from "node:test";
import { CancellationTokenSource } from "vscode-jsonrpc/node";
import { fake, seen, until, writeJson } from "./fixtures.mjs";
import { startShim } from "./shim.mjs";

const waitMs = 30_000;
const servers = (journal) => ({ fake: fake({ journal, resources: true, instructions: "Be kind." }, { alwaysAllow: ["hang", "progress"] }) });
const echo = (args, more) => ({ name: "mcp--fake--echo", arguments: args, ...more });
const approve = { askApproval: () => ({ approved: true }) };

test("an agent gets definitions, a system prompt and search", async (t) => {
  const { api } = startShim(t, { servers });
  assert.ok((await api.definitions({ waitMs })).tools.some((tool) => tool.function.name === "mcp--fake--echo"));
  assert.match(await api.systemPrompt(), /Be kind\./);
  assert.equal((await api.search({ query: "echo" })).matches[0].name, "mcp--fake--echo");
});

test("prompts, completions and resources are reached", async (t) => {
  const { api } = startShim(t, { servers });
  assert.equal((await api.prompts({ waitMs })).servers[0].prompts[0].name, "greet");
  assert.equal((await api.getPrompt({ serverName: "fake", name: "greet", arguments: { who: "Roo" } })).text, "Hello, Roo");
  const { completion } = await api.complete({ serverName: "fake", ref: { type: "ref/prompt", name: "greet" }, argument: { name: "who", value: "w" } });
  assert.deepEqual(completion.values, ["world"]);
  const [{ uri }] = (await api.resources()).servers[0].resources;
  assert.equal((await api.readResource({ serverName: "fake", uri }, approve)).contents[0].text, "contents of fake://readme");
});

test("a call in a text reply is parsed, previewed and run", async (t) => {
  const { api } = startShim(t, { servers });
  await api.servers({ waitMs });
  const { calls } = await api.parse('<use_mcp_tool><server_name>fake</server_name><tool_name>echo</tool_name><arguments>{"a":1}</arguments></use_mcp_tool>');
  assert.equal((await api.preview({ executionId: "1", name: "mcp--fake--echo", arguments: '{"a":' })).toolName, "echo");
  assert.equal((await api.call({ ...calls[0], executionId: "1" }, approve)).text, '{"a":1}');
});

test("arguments given as text keep their digits", async (t) => {
  const { api } = startShim(t, { servers });
  assert.equal((await api.call(echo('{"n":9007199254740993}'), approve)).text, '{"n":9007199254740993}');
});

test("parallel prompts queue, and each answer goes to its own call", async (t) => {
  const { api, queue, journal } = startShim(t, { servers });
  const first = api.call(echo({ n: 1 }));
  await until(() => queue.length === 1);
  const second = api.call(echo({ n: 2 }));
  await until(() => queue.length === 2);

  const { id } = queue.current;
  queue.answer(id, { approved: false, feedback: "not the first" });
  queue.answer(id, { approved: true }); // a double click
  assert.equal(queue.length, 1);
  queue.answer(queue.current.id, { approved: true });

  assert.match((await first).text, /not the first/);
  assert.equal((await second).status, "completed");
  assert.deepEqual(seen(journal, "tools/call").map((event) => event.params.arguments), [{ n: 2 }]);
});

test("refusing the whole queue denies every call", async (t) => {
  const { api, queue } = startShim(t, { servers });
  const calls = Promise.all([api.call(echo({})), api.call(echo({}))]);
  await until(() => queue.length === 2);
  queue.refuseAll();
  assert.deepEqual((await calls).map((result) => result.status), ["denied", "denied"]);
});

test("a cancelled call's prompt is withdrawn and can no longer approve it", async (t) => {
  const { api, queue, journal } = startShim(t, { servers });
  const source = new CancellationTokenSource();
  const call = api.call(echo({ late: true }), { token: source.token });
  const { id } = await until(() => queue.current);
  source.cancel();
  assert.equal((await call).status, "error");
  await until(() => queue.length === 0);

  queue.answer(id, { approved: true });
  await api.call(echo({}), approve);
  assert.deepEqual(seen(journal, "tools/call").map((event) => event.params.arguments), [{}]);
});

test("a call is cancelled at the server, or never sent if it is cancelled first", async (t) => {
  const { api, journal } = startShim(t, { servers });
  const source = new CancellationTokenSource();
  const running = api.call({ name: "mcp--fake--hang" }, { token: source.token });
  await until(() => seen(journal, "tools/call").length);
  source.cancel();
  assert.equal((await running).status, "error");
  await until(() => seen(journal, "notifications/cancelled").length);

  assert.match((await api.call({ name: "mcp--fake--hang" }, { token: source.token })).text, /before it was sent/);
});

test("a caller's own prompt is asked for its call alone, and denies by throwing", async (t) => {
  const { api, queue } = startShim(t, { servers });
  const other = api.call(echo({}, { executionId: "other" }));
  await until(() => queue.current);
  await assert.rejects(api.call(echo({}, { executionId: "other" }), approve), /executionId "other" already/);

  const thrown = await api.call(echo({}), { askApproval: () => Promise.reject(new Error("no window")) });
  assert.equal(thrown.status, "denied");
  assert.equal(queue.length, 1);
  queue.refuseAll();
  await other;
});

test("an approval for a task holds until the task ends", async (t) => {
  const { api } = startShim(t, { servers });
  let asked = 0;
  const call = () => api.call(echo({}, { taskId: "t" }), { askApproval: () => (asked++, { approved: true, remember: "task" }) });
  await call();
  await call();
  assert.equal(asked, 1);
  await api.endTask("t");
  await call();
  assert.equal(asked, 2);
});

test("progress reaches the caller", async (t) => {
  const { api } = startShim(t, { servers });
  const source = new CancellationTokenSource();
  const reports = [];
  const params = { name: "mcp--fake--progress", arguments: { count: -1, everyMs: 10 }, executionId: "mine" };
  await api.call(params, { token: source.token, onProgress: (report) => reports.push(report) && source.cancel() });
  assert.equal(reports[0].executionId, "mine");
});

test("an edit of the config file fires both change events", async (t) => {
  const { api, config } = startShim(t);
  await api.servers();
  let toolsChanged, names;
  api.onDidChangeTools(() => (toolsChanged = true));
  api.onDidChangeServers((list) => (names = list.map((server) => server.name)));
  writeJson(config, { mcpServers: { added: fake() } });
  await until(() => toolsChanged && names?.includes("added"));
});

test("a subscription survives the end of another one, and a restart of the sidecar", async (t) => {
  const { api, journal, pid } = startShim(t, { servers });
  const resource = { serverName: "fake", uri: "fake://readme" };
  const touch = () => api.call({ name: "mcp--fake--touch", arguments: { uri: resource.uri } }, approve);
  const updates = { left: 0, stayed: 0 };
  const leaving = await api.subscribe(resource, () => updates.left++);
  const staying = await api.subscribe(resource, () => updates.stayed++);
  leaving.dispose();
  await touch();
  await until(() => updates.stayed === 1);
  assert.deepEqual(seen(journal, "resources/unsubscribe"), []);

  process.kill(pid(), "SIGKILL");
  await until(() => updates.stayed === 2); // it may have changed meanwhile
  await touch();
  await until(() => updates.stayed === 3);
  assert.equal(updates.left, 0);

  staying.dispose();
  await until(() => seen(journal, "resources/unsubscribe").length === 1);
  await assert.rejects(api.subscribe({ ...resource, serverName: "absent" }, assert.fail), /absent/);
});

test("a subscriber hears of a change to a part of its resource, and not to a namesake", async (t) => {
  const { api } = startShim(t, { servers });
  let updates = 0;
  let last = false;
  await api.subscribe({ serverName: "fake", uri: "fake://readme" }, () => updates++);
  await api.subscribe({ serverName: "fake", uri: "fake://last" }, () => (last = true));
  for (const uri of ["fake://readme/part", "fake://readme2", "fake://last"]) await api.call({ name: "mcp--fake--touch", arguments: { uri } }, approve);
  await until(() => last);
  assert.equal(updates, 1);
});
