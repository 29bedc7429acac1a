// A newcomer sets up an agent, then uses each control of the view.
import assert from "node:assert/strict";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { alive, fake, readJson, root, seen, until, writeJson } from "../shim/fixtures.mjs";
import { Editor, everything } from "./editor.mjs";
import { startRemote } from "./remote.mjs";

const remote = await startRemote();
const editor = new Editor({
  viewport: { width: 1280, height: 720 },
  prepare: ({ home, journal }) => writeJson(join(home, ".cursor/mcp.json"), { mcpServers: { notes: fake({ journal, resources: true }) } }),
});
const find = (view, role, name) => editor.webview(view).getByRole(role, { name, exact: true });
const control = (role, name) => find("page", role, name);
const click = (name, view = "page") => find(view, "button", name).click();
// The inputs of switches are hidden behind what is drawn.
const flip = (name, view = "page") => find(view, "switch", name).press("Space");
const choose = (tool, access) => control("radiogroup", `Access to ${tool}`).getByRole("radio", { name: access }).click();
const shows = (server, text) => find("servers", "listitem", `Server ${server}`).getByText(text).first().waitFor();
async function open(server, tab) {
  await click(server, "servers");
  await control("heading", server).waitFor();
  await control("tab", tab).click();
}
const starts = () => seen(editor.journal, "start");

editor.test("the first run offers setup, which moves another agent's server", async () => {
  await editor.page.locator(".notification-list-item").getByRole("button", { name: "Show the Plan" }).click();
  await editor.page.locator('.activitybar a[aria-label="Roo MCP"]').click();
  await control("group", "Server notes").waitFor();
  await editor.screenshot("first-run");
  assert.deepEqual(starts(), []);
  await click("Set up");
  await find("agents", "listitem", "Agent Cursor").getByText("Connected", { exact: true }).waitFor();
  assert.deepEqual(Object.keys(readJson(join(editor.home, ".cursor/mcp.json")).mcpServers), ["roo"]);
  await editor.command("Notifications: Toggle Do Not Disturb Mode"); // the example's toasts would cover a prompt's buttons
  await open("notes", "Options");
  await flip("Start notes on first use");
  await shows("notes", "Running");
  assert.deepEqual(Object.keys(editor.servers), ["notes"]);
  await editor.statusItem.getByText("13 tools").waitFor();
});

const running = () => starts().filter(({ pid }) => alive(pid));

editor.test("the toggle writes the file, and stops and starts the server", async () => {
  await flip("Enable notes", "servers");
  await until(() => editor.servers.notes.disabled && running().length === 0);
  await shows("notes", "Disabled");
  await flip("Enable notes", "servers");
  await until(() => !editor.servers.notes.disabled && running().length === 1);
  await shows("notes", "Running");
});

editor.test("the button and the palette each restart the server", async () => {
  const before = starts().length;
  await find("servers", "button", "notes").hover();
  await click("Restart notes", "servers");
  await until(() => starts().length === before + 1 && running().length === 1);
  await shows("notes", "Running");
  await editor.command("Roo MCP: Restart Server");
  await editor.page.getByPlaceholder("The server to restart").waitFor();
  await editor.pick("notes");
  await until(() => starts().length === before + 2);
});

async function setTimeoutOfNotes(seconds) {
  await control("tab", "Options").click();
  await control("spinbutton", "Timeout for notes in seconds").fill(String(seconds));
  await editor.page.keyboard.press("Enter");
  await until(() => editor.servers.notes.timeout === seconds);
  await control("tab", "Tools").click();
}

editor.test("always-allow and the timeout are written, and govern the next call", async () => {
  await setTimeoutOfNotes(1);
  await choose("hang", "Allow");
  await until(() => editor.servers.notes.alwaysAllow?.includes("hang"));
  await editor.startCall("mcp--notes--hang");
  const { status, text } = await editor.callResult();
  assert.equal(status, "error");
  assert.match(text, /time/i);
  await setTimeoutOfNotes(60);
});

editor.test("a running call is cancelled in the Activity pane", async () => {
  await editor.startCall("mcp--notes--hang");
  await click("Cancel hang", "activity");
  assert.match((await editor.callResult()).text, /cancelled/);
});

editor.test("switching a tool off is written", async () => {
  await choose("crash", "Off");
  await until(() => editor.servers.notes.disabledTools?.includes("crash"));
  await editor.statusItem.getByText("12 tools").waitFor();
});

editor.test("a tool is tried from its form, through approval, and the focus comes back", async () => {
  await click("echo");
  await click("Try echo");
  await click("Run echo");
  await editor.answerByKeyboard("Allow once");
  await editor.tab("MCP: Approve a Call").waitFor({ state: "detached" });
  await until(() => control("button", "Run echo").evaluate((button) => button.matches(":focus") && button.ownerDocument.hasFocus()));
  await until(() => seen(editor.journal, "tools/call").at(-1).params.name === "echo");
});

editor.test("a recent call's image and its whole output each open in an editor", async () => {
  const data = await editor.page.evaluate('Object.assign(document.createElement("canvas"), { width: 60, height: 40 }).toDataURL().split(",")[1]');
  const run = async (tool, args) => {
    await editor.startCall(`mcp--notes--${tool}`, args);
    await editor.answer("Allow once");
    await editor.page.locator(".monaco-dialog-box").waitFor();
    await editor.page.keyboard.press("Escape");
    await click(`Details of the call to ${tool}`, "activity");
  };
  await run("raw", { result: { content: [{ type: "image", mimeType: "image/png", data }] } });
  await click("Enlarge image 1 from raw", "activity");
  await editor.page.locator(".statusbar-item").getByText("60x40").waitFor();
  await editor.command("View: Close All Editors");
  await run("big", { bytes: 100_000 });
  await editor.webview("activity").getByText("Open the whole output").click();
  await editor.editorShows("0123456789");
  await editor.command("View: Close All Editors");
});

editor.test("a resource opens without a prompt, follows updates, and is let go with its tab", async () => {
  await open("notes", "Resources");
  await click("Open resource readme");
  await editor.editorShows("contents of fake://readme");
  await until(() => seen(editor.journal, "resources/subscribe").length);

  await editor.startCall("mcp--notes--touch", { uri: "fake://readme" });
  await editor.answer("Allow once");
  await editor.callResult();
  await until(() => seen(editor.journal, "resources/read").length === 2);

  await editor.command("View: Close All Editors");
  await until(() => seen(editor.journal, "resources/unsubscribe").length);
});

editor.test("a template and a prompt are completed by their server, and opened", async () => {
  await open("notes", "Resources");
  await click("note");
  await control("combobox", "id").fill("a w");
  await control("option", "a world").click();
  await click("Open template note");
  await editor.editorShows("contents of fake://notes/a%20world");
  await open("notes", "Prompts");
  await click("greet");
  await editor.webview("page").getByRole("combobox", { name: "who" }).fill("w");
  await control("option", "world").click();
  await click("Open prompt greet");
  await editor.editorShows("Hello, world");
  await editor.command("View: Close All Editors");
});

editor.test("the main switch stops every server", async () => {
  await editor.command("Roo MCP: Open Settings and Secrets");
  await flip("Enable MCP servers");
  await until(() => !starts().some(({ pid }) => alive(pid)));
  await editor.statusItem.waitFor({ state: "hidden" });
  await flip("Enable MCP servers");
  await editor.statusItem.getByText("12 tools").waitFor();
});

editor.test("the palette opens the form, which adds a server by its command", async () => {
  await editor.command("Roo MCP: Add Server");
  await control("textbox", "Command, URL or JSON").fill(`node ${everything.args[0]}`);
  await control("textbox", "Name").fill("everything");
  await click("Add");
  await shows("everything", "Running");
  assert.deepEqual(editor.servers.everything.args, everything.args);
});

editor.test("a real server's resource changes in its editor", async () => {
  await open("everything", "Resources");
  await click("Dynamic Text Resource");
  await control("combobox", "resourceId").fill("7");
  await control("option", "7").click();
  await click("Open template Dynamic Text Resource");
  const shown = editor.page.locator(".editor-instance .view-lines").filter({ hasText: "Resource 7" });
  const first = await shown.innerText(); // it tells the time at which it was read
  await editor.startCall("mcp--everything--toggle-subscriber-updates");
  await editor.answer("Allow once");
  await editor.callResult();
  await until(async () => (await shown.innerText()) !== first);
});

editor.test("it goes on changing after a reload, and the activity from before is still listed", async () => {
  const shown = editor.page.locator(".editor-instance .view-lines").filter({ hasText: "Resource 7" });
  await editor.reload();
  const first = await shown.innerText();
  await editor.startCall("mcp--everything--toggle-subscriber-updates");
  await editor.answer("Allow once");
  await editor.callResult();
  await until(async () => (await shown.innerText()) !== first);
  await find("activity", "listitem", "Call toggle-subscriber-updates").nth(1).waitFor();

  await flip("Enable everything", "servers");
  const outdated = editor.page.locator('.tab [aria-label*="Not current"], .tab[aria-label*="Not current"]').first();
  await outdated.waitFor();
  await editor.screenshot("resource-outdated");
  await flip("Enable everything", "servers");
  await outdated.waitFor({ state: "detached" });
  await editor.command("View: Close All Editors");
});

editor.test("delete asks first, then removes the entry", async () => {
  await find("servers", "button", "notes").hover();
  await click("Delete notes", "servers");
  await find("servers", "button", "Confirm delete notes").waitFor();
  assert.ok(editor.servers.notes);
  await click("Confirm delete notes", "servers");
  await until(() => !editor.servers.notes && !starts().some(({ pid }) => alive(pid)));
});

editor.test("both config files open, and the project's is created", async () => {
  await editor.command("Roo MCP: Edit Project Servers");
  await editor.tab("mcp.json").waitFor();
  assert.ok(existsSync(editor.projectConfig));
  await editor.command("Roo MCP: Edit Global Servers");
  await editor.editorShows("everything");
});

editor.test("a bad entry shows in the status bar and among the problems", async () => {
  editor.servers = { everything, remote: { url: `${remote.origin}/open` } };
  await editor.statusItem.getByText("1 failing").waitFor();
  await editor.command("Problems: Focus on Problems View");
  await editor.page.locator(".markers-panel .monaco-list-row").filter({ hasText: "streamable-http" }).filter({ hasText: "Roo MCP" }).waitFor();
});

editor.test("the schema completes an entry's fields", async () => {
  await editor.page.locator(".editor-instance .view-line").filter({ hasText: '"everything": {' }).click();
  for (const key of ["End", "Enter", "Control+Space"]) await editor.page.keyboard.press(key);
  await editor.page.locator(".suggest-widget").getByText("alwaysAllow", { exact: true }).waitFor();
  await editor.command("View: Revert and Close Editor");
});

editor.test("the missing type is detected and written", async () => {
  await click("Detect type of remote", "servers");
  await shows("remote", "Running");
  assert.equal(editor.servers.remote.type, "streamable-http");
});

editor.test("an abandoned sign-in is begun anew and goes through the browser, and signing out undoes it", async () => {
  editor.servers = { locked: { type: "streamable-http", url: `${remote.origin}/locked` } };
  await click("Sign in to locked", "servers");
  await editor.refuseLink();
  await click("Sign in to locked", "servers");
  const opened = await editor.followLink();
  await shows("locked", "Running");
  await opened.close();
  await open("locked", "Tools");
  await click("Sign out of locked");
  await shows("locked", "Needs sign-in");
});

editor.test("the view and a prompt follow the theme", async () => {
  symlinkSync(join(root, "node_modules/@modelcontextprotocol"), join(editor.project, "servers"));
  const real = (name, ...args) => ({ command: "node", args: [`servers/server-${name}/dist/index.js`, ...args] });
  const many = (name) => [name, fake({ tools: Array.from({ length: 40 }, (_, n) => ({ name: `tool_${n}`, inputSchema: { type: "object" } })) })];
  const others = ["github", "jira", "memory", "postgres", "search", "sentry", "slack"].map(many);
  const files = { ...real("filesystem", "."), alwaysAllow: ["read_text_file"], disabledTools: ["read_file"], sandbox: { write: ["."] } };
  editor.servers = { files, everything: real("everything"), database: { command: "database-mcp" }, ...Object.fromEntries(others) };
  await editor.command("View: Toggle Panel Visibility");
  await editor.command("View: Close All Editors");
  await editor.command("Roo MCP: Restart Sidecar");
  await shows("files", "Running");
  await open("files", "Tools");
  await editor.startCall("mcp--files--write_file", { path: "notes/todo.md", content: "- Release 1.2\n- Update the changelog\n" });
  await editor.prompt.getByRole("button", { name: "Allow once", disabled: false }).waitFor();

  const textColors = new Set();
  for (const [theme, kind] of [["Dark Modern", "dark"], ["Light Modern", "light"], ["Dark High Contrast", "high-contrast"]]) {
    await editor.command("Preferences: Color Theme");
    await editor.page.getByPlaceholder("Select Color Theme").waitFor();
    await editor.pick(theme);
    await editor.page.locator(".quick-input-widget").waitFor({ state: "hidden" });
    for (const page of [editor.view, editor.prompt]) await page.locator(`body.vscode-${kind}`).waitFor();
    textColors.add(await find("servers", "button", "files").evaluate((name) => getComputedStyle(name).color));
    await editor.screenshot(`view-${kind}`);
  }
  assert.equal(textColors.size, 3);
});
