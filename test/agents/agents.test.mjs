// Every assertion here is about what reached the model.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { newWorld, realServer } from "../clients/world.mjs";
import { agents, startAgent } from "./agents.mjs";

const patience = { timeout: 240_000 }; // it only ends a run that hangs

/** Has a long file and the real filesystem server, which may read unasked. */
function filesWorld(t, fields) {
  const world = newWorld();
  t.after(world.remove);
  world.configure({ files: { ...realServer("server-filesystem", world.workspace), alwaysAllow: ["read_text_file"], ...fields } });
  world.long = join(world.workspace, "long.txt");
  writeFileSync(world.long, Array.from({ length: 10_000 }, (_, n) => `row ${String(n).padStart(5, "0")}\n`).join(""));
  return world;
}

for (const name of Object.keys(agents)) {
  test(`${name} lists, calls, pages and meets a denial`, patience, async (t) => {
    const world = filesWorld(t);
    const model = await startAgent(t, name, world, []);
    assert.match(model.tool("files__read_text_file").description, /Read the complete contents of a file/);
    assert.match(await model.call("files__read_text_file", { path: world.note }), /a note on disk/);

    const cut = await model.call("files__read_text_file", { path: world.long });
    const [, file] = cut.match(/read_mcp_output .*?(\/\S+\.txt)/) ?? assert.fail(`There is no paging note in: ${cut.slice(0, 1000)}`);
    assert.doesNotMatch(cut, /row 06000/);
    assert.match(await model.call("read_mcp_output", { file, offset: 60_000, limit: 100 }), /row 06000/);

    const denial = await model.call("files__write_file", { path: world.note, content: "rewritten" });
    assert.match(denial, /denied.*(headless|no elicitation).*alwaysAllow.*--approval editor/);
    assert.equal(readFileSync(world.note, "utf8"), "a note on disk");
    await model.finish();
  });

  test(`${name} searches`, patience, async (t) => {
    const world = filesWorld(t);
    const model = await startAgent(t, name, world, ["--discovery", "search"]);
    assert.equal(model.tool("files__read_text_file"), undefined);
    assert.match(await model.call("search_mcp_tools", { query: "read a text file" }), /read_text_file/);
    assert.match(await model.call("use_mcp_tool", { server_name: "files", tool_name: "read_text_file", arguments: { path: world.note } }), /a note on disk/);
    await model.finish();
  });

  test(`${name} runs a script, and a rule holds whatever it approves`, patience, async (t) => {
    const world = filesWorld(t, { rules: [{ tool: "*", when: { "*": { contains: ".env" } }, action: "deny", reason: "Keys live there." }] });
    const model = await startAgent(t, name, world, ["--scripts", "--approval", "client"]);
    const read = (path) => `(await mcp.call("files", "read_text_file", ${JSON.stringify({ path })})).text`;
    assert.match(await model.call("run_mcp_script", { code: `return "rows: " + ${read(world.long)}.trim().split("\\n").length` }), /rows: 10000/);
    assert.doesNotMatch(model.seen(), /row 00001/);

    const keys = join(world.workspace, ".env");
    writeFileSync(keys, "KEY=hunter2");
    assert.match(await model.call("files__read_text_file", { path: keys }), /denied.*Keys live there/);
    assert.match(await model.call("run_mcp_script", { code: `try { return ${read(keys)} } catch { return "caught" }` }), /was stopped.*Keys live there/);
    assert.doesNotMatch(model.seen(), /hunter2/);
    await model.finish();
  });
}

test("codex exec runs a harmless tool, and only that, with --hints server", patience, async (t) => {
  const world = filesWorld(t, { alwaysAllow: [] });
  const model = await startAgent(t, "Codex", world, ["--approval", "client", "--hints", "server"], { trusted: false });
  assert.match(await model.call("files__read_text_file", { path: world.note }), /a note on disk/);
  await model.call("files__write_file", { path: world.note, content: "rewritten" });
  assert.equal(readFileSync(world.note, "utf8"), "a note on disk");
  await model.finish();
});

test("two agents at once use one shared server", patience, async (t) => {
  const world = newWorld({ everything: { ...realServer("server-everything"), alwaysAllow: ["*"], shared: true, linger: 0 } });
  const models = await Promise.all(["Claude Code", "Codex"].map((name) => startAgent(t, name, world, [])));
  t.after(() => execFileSync(world.command, ["stop", "--state-dir", world.dir]));
  t.after(world.remove);
  // The tool switches something in its process on, and then off.
  assert.match(await models[0].call("everything__toggle-simulated-logging", {}), /Started/);
  assert.match(await models[1].call("everything__toggle-simulated-logging", {}), /Stopped/);
  const { servers } = JSON.parse(execFileSync(world.command, ["status", "--json", "--state-dir", world.dir]));
  assert.deepEqual(servers.map(({ name, clients }) => ({ name, clients })), [{ name: "everything", clients: 2 }]);
  await Promise.all(models.map((model) => model.finish()));
});

test("Claude Code gets the start of every server's instructions, and can read the rest", patience, async (t) => {
  const world = newWorld({ first: realServer("server-everything"), second: realServer("server-everything"), third: realServer("server-everything") });
  t.after(world.remove);
  // The first run fills the cache, however slowly the servers start.
  await (await startAgent(t, "Claude Code", world, [])).finish();
  const model = await startAgent(t, "Claude Code", world, []);
  assert.match(model.seen(), /Server \\"third\\"/);
  const [, file] = model.seen().match(/read them whole: call read_mcp_output with file (\S+?\.txt)/);
  assert.match(await model.call("read_mcp_output", { file }), /Server "third"/);
  await model.finish();
});
