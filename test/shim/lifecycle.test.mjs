import assert from "node:assert/strict";
import { test } from "node:test";
import { alive, fake, seen, until } from "./fixtures.mjs";
import { realBinary, startShim } from "./shim.mjs";

const allowed = (journal) => ({ fake: fake({ journal }, { alwaysAllow: ["*"] }) });

test("a killed sidecar fails its pending call with the reason, and its successor does not send it again", async (t) => {
  const { api, journal, pid } = startShim(t, { servers: allowed });
  const hanging = api.call({ name: "mcp--fake--hang" });
  await until(() => seen(journal, "tools/call").length);

  process.kill(pid(), "SIGKILL");
  await assert.rejects(hanging, /The sidecar was killed by SIGKILL/);

  assert.equal((await api.call({ name: "mcp--fake--echo" })).status, "completed");
  assert.deepEqual(seen(journal, "tools/call").map((event) => event.params.name), ["hang", "echo"]);
});

test("a dead sidecar's prompts leave the queue", async (t) => {
  const { api, queue, pid } = startShim(t, { servers: () => ({ fake: fake() }) });
  const call = api.call({ name: "mcp--fake--echo" });
  await until(() => queue.current);
  process.kill(pid(), "SIGKILL");
  await assert.rejects(call);
  assert.equal(queue.length, 0);
});

test("a sidecar that keeps dying stays down until it is restarted", async (t) => {
  const { api, sidecar, pid, reaches } = startShim(t);
  for (let deaths = 0; deaths < 3; deaths++) {
    await reaches("running");
    const changed = new Promise((resolve) => sidecar.onDidChangeStatus(resolve));
    process.kill(pid(), "SIGKILL");
    await changed;
  }
  await assert.rejects(api.servers(), /died 3 times in a row/);
  sidecar.restart();
  assert.deepEqual((await api.servers()).mcpServers, []);
});

test("restarts in quick succession leave one sidecar and one server", async (t) => {
  const { api, sidecar, journal, pid } = startShim(t, { servers: allowed });
  await api.servers({ waitMs: 30_000 });
  const first = pid();
  sidecar.restart();
  sidecar.restart();
  await api.call({ name: "mcp--fake--echo" });
  assert.equal(alive(first), false);
  assert.deepEqual(seen(journal, "start").map((event) => alive(event.pid)), [false, true]);
});

test("stop ends the sidecar and its servers", async (t) => {
  const { api, sidecar, journal, pid } = startShim(t, { servers: allowed });
  await api.servers({ waitMs: 30_000 });
  await sidecar.stop();
  assert.deepEqual([pid(), seen(journal, "start")[0].pid].filter(alive), []);
  await assert.rejects(api.servers(), /stopped/);
});

test("a missing binary is named, and a restart takes the corrected setting", async (t) => {
  const { api, sidecar, launch } = startShim(t, { binary: "/no/such/sidecar" });
  await assert.rejects(api.servers(), /could not be run.*\/no\/such\/sidecar/);
  launch.binary = realBinary;
  sidecar.restart();
  assert.deepEqual((await api.servers()).problems, []);
});

test("another protocol version is refused", async (t) => {
  const answer = JSON.stringify({ jsonrpc: "2.0", id: 0, result: { name: "roo-mcp-sidecar", version: "9.0.0", protocolVersion: 2 } });
  const program = `read -r header; printf 'Content-Length: ${answer.length}\\r\\n\\r\\n${answer}'; cat >/dev/null`;
  await assert.rejects(startShim(t, { program }).api.servers(), /speaks protocol 2, and this client needs 1/);
});

test("a program that is no sidecar is ended", async (t) => {
  const program = "printf 'hello\\r\\n\\r\\n'; exec cat";
  await assert.rejects(startShim(t, { program }).api.servers(), /not a JSON-RPC frame/);
});

test("stderr and the exit code reach the log", async (t) => {
  const { log, reaches } = startShim(t, { program: "echo out of luck >&2; exit 3" });
  await reaches("failed");
  assert.ok(log.includes("The sidecar exited with code 3."), log.join("\n"));
  await until(() => log.includes("out of luck"));
});
