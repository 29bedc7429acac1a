// The Activity pane: this window's calls as they run, and the log that all agents share.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fake } from "../shim/fixtures.mjs";
import { find, press, see } from "./browser.mjs";
import { openWindow } from "./window.mjs";

async function openActivity(t, options) {
  const window = await openWindow(t, { servers: { one: fake({}, { alwaysAllow: ["*"] }) }, ...options });
  const view = await window.openPane("activity");
  return { ...window, view, page: view.page };
}

const row = (page, tool) => find(page, "listitem", `Call ${tool}`);
const png = (page) => page.evaluate(() => Object.assign(document.createElement("canvas"), { width: 400, height: 40 }).toDataURL().split(",")[1]);

test("calls show progress, output and images, and can be cancelled", async (t) => {
  const { page, view, call, editorAction } = await openActivity(t);
  await call("one", "raw", { result: { content: [{ type: "image", mimeType: "image/png", data: await png(page) }] } });
  const { outputFile } = await call("one", "big", { bytes: 2_000_000 });
  const endless = call("one", "progress", { count: -1, everyMs: 200 });
  await see(row(page, "progress"), "working");
  await press(page, "Details of the call to raw");
  assert.equal(await find(page, "img", "Image 1 from raw").evaluate((image) => image.decode().then(() => image.naturalWidth)), 400);
  await press(page, "Details of the call to big");
  await press(page, "Open the whole output");
  assert.deepEqual((await editorAction()).params, { path: outputFile });
  await view.screenshot("calls");
  await press(page, "Cancel progress");
  assert.equal((await endless).status, "error");
  await see(row(page, "progress"), "Cancelled");
  await find(page, "progressbar", "Progress").first().waitFor({ state: "detached" });
});

test("a result is in words for a person, with links to its files", async (t) => {
  const { page, call, editorAction } = await openActivity(t);
  const pdf = { type: "resource", resource: { uri: "a://b", mimeType: "application/pdf", blob: btoa("%PDF") } };
  const { files } = await call("one", "raw", { result: { content: [pdf, { type: "text", text: "long ".repeat(20_000) }] } });
  await press(page, "Details of the call to raw");
  assert.doesNotMatch(await find(page, "group", "Output").textContent(), /read_mcp_output|Saved as/);
  await page.getByRole("button", { name: /^Open .*\.pdf$/ }).click();
  assert.deepEqual((await editorAction()).params, { path: files[0] });
});

test("a result is whole, wraps, and stays selected while other calls arrive", async (t) => {
  const { page, call } = await openActivity(t);
  const { text } = await call("one", "big", { bytes: 49_000 });
  await press(page, "Details of the call to big");
  const output = find(page, "group", "Output");
  assert.equal(await output.textContent(), text);
  assert.ok(await output.evaluate((box) => box.scrollWidth === box.clientWidth));
  await output.dblclick();
  const selected = await page.evaluate(() => getSelection().toString());
  assert.ok(selected);
  for (let i = 0; i < 12; i++) await call("one", "echo");
  await row(page, "echo").nth(11).waitFor();
  assert.equal(await page.evaluate(() => getSelection().toString()), selected);
});

test("each image can be enlarged, and those that make room are named", async (t) => {
  const { page, view, call, editorAction } = await openActivity(t);
  const data = Buffer.concat([Buffer.from(await png(page), "base64"), Buffer.alloc(2_200_000)]).toString("base64");
  await call("one", "raw", { result: { content: Array(3).fill({ type: "image", mimeType: "image/png", data }) } });
  await press(page, "Details of the call to raw");
  await press(page, "Enlarge image 3 from raw");
  const { method, params } = await editorAction();
  assert.equal(method, "openImage");
  assert.ok(params.dataUrl === `data:image/png;base64,${data}`);

  await call("one", "echo");
  await view.load();
  await see(page, "Its 3 images made room");
});
