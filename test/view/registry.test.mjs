// Finding, adding and updating servers of a mock MCP registry. MCP is off, so nothing is installed.

import assert from "node:assert/strict";
import { test } from "node:test";
import { drawn, fill, find, item, press, see } from "./browser.mjs";
import { openWindow, serve } from "./window.mjs";

const notes = "com.example/notes-mcp";

/** The second version needs one more value. */
function listing(version) {
  const environmentVariables = [
    { name: "NOTES_TOKEN", description: "From your account page", isRequired: true, isSecret: true },
    { name: "NOTES_SORT", choices: ["date", "title"] },
    ...(version === "2.0.0" ? [{ name: "NOTES_REGION", isRequired: true }] : []),
  ];
  const packageArguments = [{ type: "positional", valueHint: "folder", isRequired: true }];
  const packages = [{ registryType: "npm", identifier: "@example/notes", version, transport: { type: "stdio" }, environmentVariables, packageArguments }];
  const remotes = [{ type: "sse", url: "http://127.0.0.1:1/sse", headers: [{ name: "X-Key", value: "${env:HOME}" }] }];
  return { server: { name: notes, version, description: "Keeps <b>notes</b>\u202e", packages, remotes } };
}

async function openRegistry(t) {
  const registry = { latest: "1.0.0" };
  const held = new Promise((resolve) => (registry.answer = resolve));
  const { origin } = await serve(t, (request, response) => {
    const { pathname, searchParams } = new URL(request.url, origin);
    const search = searchParams.get("search");
    const reply = (body) => response.end(JSON.stringify(body));
    if (!pathname.startsWith("/v0.1/servers")) response.writeHead(404).end();
    else if (search === null) reply(listing(pathname.split("/").at(-1).replace("latest", registry.latest)));
    else if (search === "slow") void held.then(() => reply({ servers: [] }));
    else reply({ servers: notes.includes(search) ? [listing(registry.latest)] : [] });
  });
  const window = await openWindow(t, { settings: { registryUrl: origin, mcpEnabled: false } });
  await press(window.pane, "Browse the Registry");
  return { registry, origin, ...window };
}

async function search(page, words) {
  await fill(page, "Words of a server's name", words);
  await page.keyboard.press("Enter");
}

async function fillIn(page) {
  await search(page, "notes");
  await press(page, notes);
  await page.getByLabel("NOTES_TOKEN", { exact: true }).fill("t0ps3cret ");
  await fill(page, "folder", "/My Notes");
}

test("a search asks the registry that the setting names", async (t) => {
  const { page, origin, actions } = await openRegistry(t);
  const setAddress = async (address) => {
    await actions.openPage({ page: "settings" });
    await fill(page, "Registry address", address);
    await page.keyboard.press("Enter");
    await actions.openPage({ page: "add", tab: "registry" });
  };
  await search(page, "absent");
  await see(page, "No server's name has those words.");
  await setAddress(`${origin}/elsewhere`);
  await search(page, "notes");
  await see(page.getByRole("alert"), "404");
  await setAddress("no address");
  await search(page, "notes");
  await see(page.getByRole("alert"), "must begin with http");
  await setAddress(origin);
  await search(page, "notes");
  await see(find(page, "listitem", `Listing ${notes}`), "Keeps <b>notes</b>\\u{202e}");
});

test("a slow answer to an earlier search does not displace the later one", async (t) => {
  const { page, view, registry, sidecar } = await openRegistry(t);
  const slow = sidecar.sendRequest("webview/message", { type: "findMcpRegistry", text: "slow" });
  await search(page, "notes");
  await find(page, "button", notes).waitFor();
  registry.answer();
  await slow;
  await view.post({});
  await drawn(page);
  assert.equal(await find(page, "button", notes).count(), 1);
});

test("a listing shows what would run, takes its inputs, and keeps its secret out of the file and the page's state", async (t) => {
  const { pane, page, view, projectEntries, secrets } = await openRegistry(t);
  await fillIn(page);
  await see(page, "npx -y @example/notes@1.0.0");
  await find(page, "combobox", "Run as").selectOption("sse");
  await see(page, "${env:HOME} without your approval");
  assert.equal(await find(page, "button", `Add ${notes}`).count(), 0);
  await find(page, "combobox", "Run as").selectOption("npm");
  await find(page, "combobox", "NOTES_SORT").selectOption("title");
  await find(page, "combobox", "Save in").last().selectOption("Project: shop");
  await fill(page, "folder", "");
  await press(page, `Add ${notes}`);
  await see(page.getByRole("alert"), "folder needs a value");
  assert.doesNotMatch(await page.evaluate(() => sessionStorage.getItem("state")), /t0ps3cret/);
  await view.screenshot("registry");

  await fill(page, "folder", "/My Notes");
  await press(page, `Add ${notes}`);
  await see(item(pane, "notes"), "Project");
  const { args, env } = projectEntries().notes;
  assert.deepEqual(args, ["-y", "@example/notes@1.0.0", "/My Notes"]);
  assert.deepEqual(env, { NOTES_SORT: "title", NOTES_TOKEN: "${secret:notes_NOTES_TOKEN}" });
  assert.deepEqual(secrets(), ["t0ps3cret"]);
});

test("an update shows what changes, and asks only for what is new", async (t) => {
  const { page, view, registry, actions, entries } = await openRegistry(t);
  await fillIn(page);
  await press(page, `Add ${notes}`);
  await page.getByRole("main").waitFor({ state: "hidden" });
  await actions.openPage({ page: "add", tab: "registry" });
  await press(page, "Check for updates");
  await see(page, "No server from the registry has a newer version.");

  registry.latest = "2.0.0";
  await press(page, "Check for updates");
  const update = find(page, "group", "Update of notes");
  await see(update, "1.0.0 → 2.0.0");
  await see(update.locator(".added"), "@example/notes@2.0.0");
  await press(page, "Update notes");
  await see(update.getByRole("alert"), "NOTES_REGION needs a value");
  await fill(update, "NOTES_REGION", "eu");
  await view.screenshot("update");
  await press(page, "Update notes");
  await update.waitFor({ state: "detached" });
  assert.deepEqual(entries().notes.args, ["-y", "@example/notes@2.0.0", "/My Notes"]);
  assert.deepEqual(entries().notes.env, { NOTES_REGION: "eu", NOTES_TOKEN: "${secret:notes_NOTES_TOKEN}" });
});
