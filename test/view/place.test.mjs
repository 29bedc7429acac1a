// Finding one's way among many servers, and keeping one's place.

import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { fake, seen, until, writeJson } from "../shim/fixtures.mjs";
import { access, drawn, find, focused, item, press, see, tab } from "./browser.mjs";
import { newFolder, openWindow } from "./window.mjs";

const numbered = (count) => Array.from({ length: count }, (_, i) => ({ name: `tool_${i}`, description: `Does job number ${i}.` }));

test("many tools bring a warning, are drawn a page at a time, and keep their filter in sight", async (t) => {
  const { pane, page } = await openWindow(t, { servers: { small: fake(), large: fake({ tools: numbered(250) }) } });
  const tools = page.getByRole("listitem", { name: /^Tool / });
  for (const name of ["263 tools are enabled", "Show the tools of large"]) await press(pane, name);
  await focused(find(page, "heading", "large"));
  assert.equal(await tools.count(), 100);
  await press(page, "Show 100 more of 150");
  await press(page, "Show 50 more");
  await find(page, "listitem", "Tool tool_249").scrollIntoViewIfNeeded();
  const filter = find(page, "searchbox", "Filter tools");
  assert.ok((await filter.boundingBox()).y >= 0);
  await filter.fill("NUMBER 249");
  await find(page, "listitem", "Tool tool_0").waitFor({ state: "detached" });
  assert.equal(await tools.count(), 1);
});

test("the filter puts the tool of that name first, and finds resources and prompts but not states", async (t) => {
  const tools = [...numbered(9).map(({ name }) => ({ name, description: "Helps to search." })), { name: "search" }];
  const { pane, page, side } = await openWindow(t, { servers: { one: fake({ resources: true }), two: fake({ tools }) } });
  const filter = find(pane, "searchbox", "Filter servers and tools");
  await see(pane, "23 tools from 2 servers");
  await filter.fill("running");
  await see(pane, "Nothing matches.");
  await filter.fill("search");
  assert.equal(await pane.locator(".found .name").first().innerText(), "search");
  assert.equal(await item(pane, "one").count(), 0);
  await side.screenshot("filter");
  await press(pane, "search");
  await focused(find(page, "button", "search", { expanded: true }));
  await filter.fill("README");
  await press(pane, "readme");
  await focused(find(page, "button", "Open resource readme"));
  await filter.fill("one greet");
  await press(pane, "greet");
  await find(page, "button", "Open prompt greet").waitFor();
});

test("focus, typing, scroll and open sections outlast updates and a reload", async (t) => {
  const servers = { one: fake({ tools: numbered(50) }), two: fake() };
  const { pane, page, view, configPath, openServer } = await openWindow(t, { servers });
  await openServer("one", "Options");
  const timeout = find(page, "spinbutton", "Timeout for one in seconds");
  await timeout.fill("12");
  writeJson(configPath, { mcpServers: { two: servers.two, three: fake(), one: servers.one } });
  await see(item(pane, "three"), "Running");
  await focused(timeout);
  assert.equal(await timeout.inputValue(), "12");

  await tab(page, "Tools");
  for (const name of ["tool_40", "Try tool_40", "Edit as JSON"]) await press(page, name);
  const json = find(page, "textbox", "Arguments as JSON");
  await json.fill('{"half": ');
  await drawn(page);
  const scrolled = await page.evaluate(() => scrollY);
  assert.ok(scrolled > 0);
  await view.load();
  await focused(json);
  assert.equal(await json.inputValue(), '{"half": ');
  assert.equal(await page.evaluate(() => scrollY), scrolled);
});

test("the keyboard goes from the filter to a server's page, and sets a tool's access", async (t) => {
  const { pane, page, entries } = await openWindow(t, { servers: { one: fake() } });
  await see(pane, "Running");
  await find(pane, "searchbox", "Filter servers and tools").focus();
  for (const key of ["ArrowDown", "Enter"]) await pane.keyboard.press(key);
  await focused(find(page, "heading", "one"));
  const steps = [
    ["Tab", find(page, "button", "Restart one")],
    ["Tab", find(page, "button", "Edit one")],
    ["Tab", find(page, "switch", "Enable one")],
    ["Tab", find(page, "tab", "Tools")],
    ["ArrowRight", find(page, "tab", "Resources")],
    ["Tab", find(page, "searchbox", "Filter tools")],
    ["ArrowDown", find(page, "button", "echo")],
    ["Tab", access(page, "echo", "Ask")],
    ["ArrowLeft", access(page, "echo", "Allow", { checked: false })],
    ["Space", access(page, "echo", "Allow", { checked: true })],
  ];
  for (const [key, control] of steps) {
    await page.keyboard.press(key);
    await focused(control);
  }
  assert.deepEqual(await until(() => entries().one.alwaysAllow), ["echo"]);
});

test("a double click does what one click does", async (t) => {
  const journal = path.join(newFolder(), "journal");
  const { page, openServer } = await openWindow(t, { servers: { one: fake({ journal }, { alwaysAllow: ["echo"] }) } });
  // The second click comes only when the first has had all its effect.
  const doubleClick = async (control, effect) => {
    await control.click();
    await effect.waitFor();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await drawn(page);
  };
  await openServer("one");
  await doubleClick(find(page, "button", "echo"), find(page, "button", "Try echo"));
  await press(page, "Try echo");
  await doubleClick(find(page, "button", "Run echo"), find(page, "group", "Output"));
  await see(find(page, "group", "Result"), "Completed");
  assert.equal(seen(journal, "tools/call").length, 1);
  assert.equal(await page.getByRole("alert").count(), 0);
});
