// Every assertion here is about what reached the model.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { newWorld, realServer } from "../clients/world.mjs";
import { agents, installAgent, startAgent } from "./agents.mjs";

const limit = { timeout: 120_000 }; // it only ends a run that hangs

/** Has a long file and the real filesystem server, which may read without approval. */
function filesWorld(t, fields) {
  const world = newWorld();
  t.after(world.remove);
  world.configure({ files: { ...realServer("server-filesystem", world.workspace), alwaysAllow: ["read_text_file"], ...fields } });
  world.long = join(world.workspace, "long.txt");
  writeFileSync(world.long, Array.from({ length: 10_000 }, (_, n) => `row ${String(n).padStart(5, "0")}\n`).join(""));
  return world;
}

for (const name of Object.keys(agents)) {
  test(`${name} is set up from its own config, works, and is restored`, limit, async (t) => {
    const world = newWorld({});
    t.after(world.remove);
    const agent = await installAgent(t, name, world, realServer("server-filesystem", world.workspace));
    assert.doesNotMatch(await agent.sidecar("setup", agent.client), /stays/i);
    // These two keep their own prompt, and opencode has no list of allowed tools to carry over.
    const asksByItself = ["gemini", "copilot"].includes(agent.client);
    if (agent.client === "opencode") execFileSync(world.command, ["allow", "files", "read_text_file", "--state-dir", world.dir]);

    const model = await agent.start();
    assert.equal(model.tool("files__write_file"), undefined);
    assert.equal(model.count("read_text_file"), 1);
    assert.match(await model.call("files__read_text_file", { path: world.note }), /a note on disk/);
    const folder = join(world.workspace, "made");
    const unapproved = asksByItself ? await model.finish().then(() => agent.start({ approves: false })) : model;
    if (!asksByItself || unapproved.tool("files__create_directory")) await unapproved.call("files__create_directory", { path: folder });
    assert.equal(existsSync(folder), false);
    await unapproved.finish();
    const log = JSON.parse(execFileSync(world.command, ["log", "--json", "--state-dir", world.dir]));
    assert.deepEqual(log.filter(({ outcome }) => outcome === "completed").map((record) => record.agent), [agent.client]);

    await agent.sidecar("setup", "--undo");
    for (const [path, content] of Object.entries(agent.files)) {
      // These two add to their own file whenever they run.
      if (!/(\.claude|opencode)\.json$/.test(path)) assert.equal(agent.read(path), content);
      else for (const [key, value] of Object.entries(JSON.parse(content))) assert.deepEqual(JSON.parse(agent.read(path))[key], value);
    }
  });

  test(`${name} lists, calls, pages and meets a denial`, limit, async (t) => {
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

  if (name === "Cline" || name === "Copilot CLI") continue;

  test(`${name} searches`, limit, async (t) => {
    const world = filesWorld(t);
    const model = await startAgent(t, name, world, ["--discovery", "search"]);
    assert.equal(model.tool("files__read_text_file"), undefined);
    assert.match(await model.call("search_mcp_tools", { query: "read a text file" }), /read_text_file/);
    assert.match(await model.call("use_mcp_tool", { server_name: "files", tool_name: "read_text_file", arguments: { path: world.note } }), /a note on disk/);
    await model.finish();
  });

  test(`${name} runs a script, and a rule holds in it`, limit, async (t) => {
    const world = filesWorld(t, { rules: [{ tool: "*", when: { "*": { contains: ".env" } }, action: "deny", reason: "Keys live there." }] });
    const model = await startAgent(t, name, world, ["--scripts"]);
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

test("codex exec runs a harmless tool, and only that, with --hints server", limit, async (t) => {
  const world = filesWorld(t, { alwaysAllow: [] });
  const model = await startAgent(t, "Codex", world, ["--approval", "client", "--hints", "server"]);
  assert.match(await model.call("files__read_text_file", { path: world.note }), /a note on disk/);
  await model.call("files__write_file", { path: world.note, content: "rewritten" });
  assert.equal(readFileSync(world.note, "utf8"), "a note on disk");
  await model.finish();
});

test("codex --yolo does not answer an ask rule for its user", limit, async (t) => {
  const world = filesWorld(t, { rules: [{ tool: "write_file", action: "ask" }] });
  const agent = await installAgent(t, "Codex", world);
  await agent.sidecar("connect", "codex");
  const model = await agent.start({ flags: ["--yolo"] });
  assert.match(await model.call("files__write_file", { path: world.note, content: "rewritten" }), /denied.*prompts off/);
  assert.equal(readFileSync(world.note, "utf8"), "a note on disk");
  await model.finish();
});

test("a deny that a project gains after setup holds in Claude Code", limit, async (t) => {
  const world = newWorld({});
  t.after(world.remove);
  const agent = await installAgent(t, "Claude Code", world, realServer("server-filesystem", world.workspace));
  await agent.sidecar("setup", agent.client);
  mkdirSync(join(world.workspace, ".claude"));
  writeFileSync(join(world.workspace, ".claude/settings.json"), JSON.stringify({ permissions: { deny: ["mcp__files__read_text_file"] } }));
  const model = await agent.start();
  assert.equal(model.tool("files__read_text_file"), undefined);
  assert.ok(model.tool("files__list_directory"));
  await model.finish();
});

for (const shared of [true, "workspace"]) {
  test(`every agent uses one server with "shared": ${JSON.stringify(shared)}`, limit, async (t) => {
    const world = newWorld({ everything: { ...realServer("server-everything"), alwaysAllow: ["*"], shared, linger: 0 } });
    world.home = mkdtempSync(join(world.dir, "home-"));
    t.after(() => execFileSync(world.command, ["stop", "--state-dir", world.dir]));
    t.after(world.remove);
    const models = [];
    for (const name of Object.keys(agents)) {
      const model = await startAgent(t, name, world, []);
      // The tool switches something in its process on, and then off.
      assert.match(await model.call("everything__toggle-simulated-logging", {}), models.length % 2 ? /Stopped/ : /Started/, name);
      models.push(model);
    }
    const { servers } = JSON.parse(execFileSync(world.command, ["status", "--json", "--state-dir", world.dir]));
    assert.deepEqual(servers.map(({ name, clients }) => ({ name, clients })), [{ name: "everything", clients: models.length }]);
    await Promise.all(models.map((model) => model.finish()));
  });
}

test("Claude Code gets the start of every server's instructions, and can read the rest", limit, async (t) => {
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
