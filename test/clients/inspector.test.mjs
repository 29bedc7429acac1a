import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { newWorld, packages } from "./world.mjs";

const world = newWorld();
after(world.remove);

async function inspect(...args) {
  // The Inspector finds its package.json from the current folder.
  const cwd = join(packages, "inspector-cli/build");
  const { stdout } = await promisify(execFile)(process.execPath, ["cli.js", "--cli", world.command, ...world.args, ...args], { cwd });
  return JSON.parse(stdout);
}

const call = (name, argument, ...flags) => inspect(...flags, "--method", "tools/call", "--tool-name", name, "--tool-arg", argument);

test("the Inspector lists the tools of both servers", async () => {
  const names = (await inspect("--method", "tools/list")).tools.map(({ name }) => name);
  assert.ok(names.includes("everything__echo") && names.includes("files__read_text_file"), names.join());
});

test("it calls a tool that is always allowed", async () => {
  assert.equal((await call("everything__echo", "message=hi")).content[0].text, "Echo: hi");
});

test("it has no elicitation, so other tools need --approval client", async () => {
  const read = (...flags) => call("files__read_text_file", `path=${world.note}`, ...flags);
  assert.match((await read()).content[0].text, /denied.*--approval client/);
  assert.equal((await read("--approval", "client")).content[0].text, "a note on disk");
});
