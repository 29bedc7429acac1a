// Keys and tokens stay out of sight, and out of a project's file.

import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { serveMcp, startRemote } from "../e2e/remote.mjs";
import { fake, until, writeJson } from "../shim/fixtures.mjs";
import { addServer, find, item, press, see } from "./browser.mjs";
import { newFolder, openWindow, serve } from "./window.mjs";

const key = "sk-4f9a8b7c6d5e4f3a2b1c";
const keyed = fake({}, { args: ["{}", "--api-key", key] });
const hides = async (page) => assert.ok(!(await page.content()).includes(key));

test("a key in the arguments or the address is masked in the import list, the details and the log", async (t) => {
  const { origin, stop } = await serve(t, serveMcp);
  stop();
  const home = newFolder();
  const remote = { type: "streamable-http", url: `${origin}/mcp?api_key=${key}` };
  const local = { command: "sh", args: ["-c", 'echo "started with $*" >&2', "sh", "--api-key", key] };
  writeJson(path.join(home, ".cursor/mcp.json"), { mcpServers: { local, remote } });
  const { pane, page, openServer } = await openWindow(t, { home });
  await press(pane, "Import from Other Clients");
  await see(page, /--api-key \W*\*{3}/);
  await hides(page);
  await press(page, "Import selected");
  await page.getByRole("main").waitFor({ state: "hidden" });
  for (const [name, line] of Object.entries({ local: "started with --api-key", remote: "refused" })) {
    await openServer(name, "Log");
    await see(find(page, "log", `Log lines of ${name}`), line);
    await hides(page);
  }
  await hides(pane);
});

for (const move of [true, false]) {
  test(`the import of a workspace's file offers to move its keys, which is ${move ? "taken" : "declined"}`, async (t) => {
    const home = newFolder();
    writeJson(path.join(home, "shop/.cursor/mcp.json"), { mcpServers: { notes: { ...keyed, env: { TOKEN: key } } } });
    const { pane, page, view, prompts, projectEntries, secrets } = await openWindow(t, { home });
    await press(pane, "Import from Other Clients");
    await see(page, "Holds a key in args, env.TOKEN");
    await page.getByRole("checkbox", { name: "Move their keys", checked: true }).setChecked(move);
    if (move) await view.screenshot("move-keys");
    await press(page, "Import selected");
    await press(prompts.page, "Allow");
    await see(item(pane, "notes"), "Running");
    assert.equal(JSON.stringify(projectEntries()).includes(key), !move);
    if (move) assert.deepEqual(secrets(), [key, key]);
  });
}

test("a key that is pasted for a project goes to the secret store", async (t) => {
  const { pane, page, projectEntries, secrets } = await openWindow(t);
  await addServer({ pane, page }, JSON.stringify(keyed), { name: "notes", file: "Project: shop" });
  await see(item(pane, "notes"), "Needs consent");
  assert.equal(projectEntries().notes.args.at(-1), "${secret:notes_api-key}");
  assert.deepEqual(secrets(), [key]);
});

test("a secret that is replaced in one window is used by the other", async (t) => {
  const home = newFolder();
  const servers = { keyed: fake({}, { env: { KEY: "${secret:WORD}" }, alwaysAllow: ["env"] }) };
  const first = await openWindow(t, { home, servers });
  const enter = async (value) => {
    await find(first.prompts.page, "button", "Save", { disabled: false }).waitFor();
    await first.prompts.page.getByLabel("Value of WORD").fill(value);
    await press(first.prompts.page, "Save");
  };
  await enter("sesame");
  await see(first.pane, "Running");
  const second = await openWindow(t, { home, servers });
  assert.match((await second.call("keyed", "env")).text, /sesame/);
  await first.openServer("keyed");
  await press(first.page, "Enter secret for keyed");
  await enter("barley");
  for (const { call } of [first, second]) await until(async () => /barley/.test((await call("keyed", "env")).text));
});

test("deleting a server signs it out", async (t) => {
  const { origin } = await startRemote();
  const { pane, sidecar, secrets } = await openWindow(t, { servers: { locked: { type: "streamable-http", url: `${origin}/locked` } } });
  sidecar.onRequest("externalUrl", (address) => address);
  sidecar.onRequest("openUrl", ({ url }) => {
    void fetch(url);
    return {};
  });
  await press(pane, "Sign in to locked");
  await see(item(pane, "locked"), "Running");
  assert.match(secrets().join(), /granted/);
  for (const name of ["Delete locked", "Confirm delete locked"]) await press(pane, name);
  await until(() => !secrets().join().includes("granted"));
});
