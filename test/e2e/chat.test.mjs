// @mcp with what real models and servers do: several calls at once, broken replies, long results, and waits for the user.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32, deflateSync } from "node:zlib";
import { fake, readLines, seen, until, writeJson } from "../shim/fixtures.mjs";
import { Editor } from "./editor.mjs";
import { startRemote } from "./remote.mjs";

const remote = await startRemote();
const allowed = (script, fields) => fake(script, { alwaysAllow: ["*"], ...fields });
const editor = new Editor({
  extensions: ["test/e2e/scripted"],
  prepare: (editor) => (editor.servers = { fake: allowed({ journal: editor.journal }) }),
});
const replies = (text) => editor.chatReply.getByText(text).first().waitFor();
const call = (tool, input = {}) => ({ name: `mcp--fake--${tool}`, input });
const sent = () => seen(editor.journal, "tools/call").map((event) => event.params.arguments);
const lastMessages = (count) => editor.modelRequest.messages.slice(-count);
const release = (name) => writeFileSync(join(editor.dir, name), "");
const follow = (title) => editor.chatReply.locator("p").filter({ hasText: title }).locator("a").click();
const chatButton = (name) => editor.chatReply.getByRole("button", { name, exact: true });

/** Noise, which does not compress. */
function image(side) {
  const uint32 = (n) => Buffer.from(n.toString(16).padStart(8, "0"), "hex");
  const chunk = (type, data) => Buffer.concat([uint32(data.length), Buffer.from(type), data, uint32(crc32(Buffer.concat([Buffer.from(type), data])))]);
  const header = Buffer.concat([uint32(side), uint32(side), Buffer.from([8, 2, 0, 0, 0])]);
  const rows = Array.from({ length: side }, () => Buffer.concat([Buffer.from([0]), randomBytes(3 * side)]));
  const chunks = [chunk("IHDR", header), chunk("IDAT", deflateSync(Buffer.concat(rows))), chunk("IEND", Buffer.alloc(0))];
  return { type: "image", mimeType: "image/png", data: Buffer.concat([Buffer.from("89504e470d0a1a0a", "hex"), ...chunks]).toString("base64") };
}
const images = (...sides) => call("raw", { result: { content: sides.map(image) } });

editor.test("several calls in one reply run in order, and one mistake does not affect the others", async () => {
  await editor.statusItem.getByText("13 tools").waitFor();
  await editor.chatWith("Scripted");
  await editor.chat("@mcp", "do three things", [["All at once.", call("echo", { n: 1 }), call("made-up"), call("echo", { n: 2 })], "Two of three."]);
  await replies("Two of three.");
  assert.deepEqual(sent(), [{ n: 1 }, { n: 2 }]);
  const [first, mistake, last] = lastMessages(1)[0].map(({ result }) => result[0]);
  assert.deepEqual([first, last], ['{"n":1}', '{"n":2}']);
  assert.match(mistake, /made-up/);
});

editor.test("a reply that fails in mid-stream runs no call, and what came before is kept", async () => {
  await editor.chat("@mcp", "break off", [call("echo", { n: 3 }), ["Half a", call("echo", { n: 4 }), { awaitFile: "fail" }, { error: "Overloaded" }]]);
  await replies("Half a");
  release("fail");
  await replies("Overloaded");
  await editor.chat("@mcp", "go on", ["Going on."]);
  await replies("Going on.");
  assert.deepEqual(lastMessages(4), [[{ call: "mcp--fake--echo" }], [{ result: ['{"n":3}'] }], ["Half a"], ["go on"]]);
  assert.deepEqual(sent().at(-1), { n: 3 });
});

editor.test("so does a reply that is cancelled in mid-stream", async () => {
  await editor.chat("@mcp", "think slowly", [["Let me see", call("echo", { n: 5 }), { awaitFile: "thought" }]]);
  await replies("Let me see");
  await editor.cancelChat();
  release("thought");
  await editor.chat("@mcp", "never mind", ["Fine."]);
  await replies("Fine.");
  assert.deepEqual(lastMessages(3), [["think slowly"], ["Let me see"], ["never mind"]]);
  assert.deepEqual(sent().at(-1), { n: 3 });
});

editor.test("cancelling an install that is slow to stop keeps the turn, and drops the calls after it", async () => {
  const started = join(editor.home, ".config/roo-mcp-sidecar/servers/slow/installing");
  const install = ["sh", "-c", 'trap "" TERM; touch installing; sleep 600'];
  const create = { name: "create_mcp_server", input: { name: "slow", files: [{ path: "a", content: "" }], install, command: "true" } };
  await editor.chat("@mcp", "make a server", [["Making it.", call("echo", { n: 6 }), create, call("echo", { n: 7 })]]);
  await editor.answer("Allow once");
  await until(() => existsSync(started));
  await editor.page.locator(".interactive-input-part .monaco-editor").click();
  await editor.cancelChat();
  await editor.chat("@mcp", "where were we", ["At the install."]);
  await replies("At the install.");
  const [prompt, said, results] = lastMessages(4);
  assert.deepEqual([prompt, said], [["make a server"], ["Making it.", { call: "mcp--fake--echo" }, { call: "create_mcp_server" }]]);
  assert.match(results[1].result[0], /interrupted/);
  assert.deepEqual(sent().at(-1), { n: 6 });
});

editor.test("a long result wraps, stays selected while the model writes, and opens whole", async () => {
  const text = `first\n  indented\n${"word ".repeat(50)}\n${"x".repeat(300)}\n${"line\n".repeat(5000)}the very end`;
  await editor.chat("@mcp", "say much", [call("raw", { result: { content: [{ type: "text", text }] } }), ["That was", { awaitFile: "selected" }, " a lot."]]);
  await replies("That was");
  const quote = editor.chatReply.locator("blockquote");
  assert.match(await quote.innerText(), /^first\n {2}indented\nword word/);
  assert.ok(await quote.evaluate((element) => element.scrollWidth <= element.clientWidth));
  await quote.locator("code").selectText();
  release("selected");
  await replies("That was a lot.");
  await editor.page.locator(".chat-most-recent-response:not(.chat-response-loading)").waitFor();
  assert.match(await quote.evaluate((element) => element.ownerDocument.getSelection().toString()), /indented/);
  await editor.screenshot("chat-long");

  await follow("Whole output");
  await editor.editorShows("indented");
  await editor.page.locator(".editor-instance .view-line").first().click();
  await editor.page.keyboard.press("Control+End");
  await editor.editorShows("the very end");
});

editor.test("every image is shown or named, and can be enlarged", async () => {
  await editor.chat("@mcp", "show three", [images(140, 140, 300), "Three pictures."]);
  await replies("Three pictures.");
  await until(() => editor.chatReply.locator("img[src^=data]").evaluateAll((all) => all.filter((img) => img.naturalWidth === 140).length === 2));
  const gallery = editor.page.locator(".monaco-modal-editor-block");
  // The chat still scrolls as it lays out the images, so a click may miss.
  await until(async () => {
    await follow("Image 3");
    return gallery.waitFor({ timeout: 5000 }).then(() => true, () => false);
  });
  await until(() => gallery.locator("img").evaluateAll((all) => all.some((img) => img.width === 300)));
  await editor.screenshot("chat-images");
  await gallery.getByRole("button", { name: /^Close/ }).click();
  await editor.command("View: Close All Editors");
});

editor.test("a model that takes no images is told of them instead", async () => {
  for (const [model, requests] of [["Textual", 2], ["Boastful", 3]]) {
    await editor.chatWith(model);
    await editor.chat("@mcp", `show it, ${model}`, [images(8), `${model} is done.`]);
    await replies(`${model} is done.`);
    assert.match(lastMessages(1)[0][0].result.at(-1), /cannot be sent to you/);
    assert.equal(readLines(join(editor.dir, "requests.jsonl")).filter((request) => request.model === model.toLowerCase()).length, requests);
  }
});

editor.test("a secret's prompt takes no keys from the chat, and goes when the need does", async () => {
  const input = editor.page.locator(".interactive-input-part .monaco-editor");
  await input.click();
  await editor.page.keyboard.type("first");
  editor.servers = { keyed: allowed({}, { env: { KEY: "${secret:EARLY}" } }) };
  await editor.prompt.getByRole("button", { name: "Cancel", disabled: false }).waitFor();
  await editor.page.keyboard.type("-second");
  await editor.screenshot("secret");
  editor.servers = {};
  await editor.tab("MCP: Enter a Secret").waitFor({ state: "detached" });
  await editor.page.keyboard.type("-third");
  await input.getByText("first-second-third").waitFor();
});

editor.test("the chat names the servers that wait, and its buttons start them", async () => {
  editor.servers = { keyed: allowed({}, { env: { KEY: "${secret:LATE}" } }), locked: { type: "streamable-http", url: `${remote.origin}/locked` } };
  writeJson(editor.projectConfig, { mcpServers: { local: fake() } });
  await editor.statusItem.getByText("2 prompts").waitFor();
  await editor.tab(/^MCP: /).click({ button: "middle" });
  await editor.statusItem.getByText("3 waiting").waitFor();
  await editor.chat("@mcp", "what can you do", ["Little."]);
  for (const text of ["keyed needs a secret", "locked needs sign-in", "local needs consent", "Little."]) await replies(text);
  await editor.screenshot("chat-waiting");

  await chatButton("Review local").click();
  await editor.answer("Allow");
  await chatButton("Enter the secret of keyed").click();
  await editor.prompt.locator('input[type="password"]').fill("open-sesame");
  await editor.answer("Save");
  await chatButton("Sign in to locked").click();
  const opened = await editor.followLink();
  await editor.statusItem.getByText("27 tools").waitFor();
  await opened.close();
});
