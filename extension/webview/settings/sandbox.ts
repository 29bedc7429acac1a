// A server's sandbox: its switch, its folders and hosts, and the hosts that it has refused.

import { html, nothing, type TemplateResult } from "lit";
import type { McpServer, ViewMessage } from "../../shared/protocol";
import { button, caption, iconButton, textField } from "../common/controls";
import { prose } from "../common/texts";
import { spellOut } from "../common/words";
import { bind, discard } from "./place";
import { errorAt, saved, send } from "./requests";
import { switchRow } from "./sections";
import { keyOf, refOf } from "./state";

const shownRefusals = 3;

function setKey(server: McpServer, key: string, value: unknown): ViewMessage {
  return { type: "setMcpKey", ...refOf(server), key, value };
}

export function sandbox(server: McpServer): TemplateResult {
  const { sandbox: box } = server;
  const toggle = (key: string, label: string, on: boolean, value: (on: boolean) => unknown) =>
    saved(keyOf(refOf(server), key, "switch"), label, on, (next) => [setKey(server, key, value(next))]);
  const main = toggle("sandbox", "Run in a sandbox", Boolean(box), (on) => on || undefined);
  const limited = toggle("sandbox.read", "Hide the rest of your home folder", Boolean(box?.read), (on) => (on ? [] : undefined));
  const anyHost = toggle("sandbox.network", "Reach any host", Boolean(box?.anyHost), (on) => on || undefined);
  const help = "It then changes none of your files, reads no credentials and has no network, except as you allow here.";
  return html`<section class="stack" aria-label="Sandbox">
    <h2>Sandbox</h2>
    ${switchRow(main, { help })}
    ${box
      ? html`${list(server, "write", "Folders that it may change", box.write)} ${list(server, "denyRead", "Paths that it may not read", box.denyRead)}
        ${switchRow(limited)} ${box.read ? list(server, "read", "Paths that it may read", box.read) : nothing} ${switchRow(anyHost)}
        ${box.anyHost ? nothing : list(server, "network", "Hosts that it may reach", box.hosts)}`
      : nothing}
  </section>`;
}

function list(server: McpServer, name: string, title: string, items: string[] = []): TemplateResult {
  const key = keyOf(refOf(server), "sandbox", name);
  const save = (next: string[]): Promise<boolean> => send(key, setKey(server, `sandbox.${name}`, next));
  const typed = bind(key, "item");
  const submit = (): void => void save([...items, bind(key, "item").value.trim()]).then((done) => done && discard(key));
  const item = (text: string): TemplateResult =>
    html`<li class="choice">
      <code>${spellOut(text)}</code>
      ${iconButton("close", { key: `${key} remove ${text}`, label: `Remove ${text}`, press: () => void save(items.filter((other) => other !== text)) })}
    </li>`;
  const placeholder = name === "network" ? "api.example.com" : "A path, or . for the workspace";
  return html`<div class="stack tight" role="group" aria-label=${title}>
    ${caption(title)}
    <ul>
      ${items.map(item)}
    </ul>
    <div class="toolbar">${textField({ key, label: title, placeholder, submit, ...typed })}${button({ key: `${key} add`, label: "Add", secondary: true, press: submit })}</div>
    ${errorAt(key)}
  </div>`;
}

export function refusedHosts(server: McpServer): unknown {
  const { hosts = [], refused = [] } = server.sandbox ?? {};
  return refused.slice(-shownRefusals).map((host) => {
    const press = (): void => void send(keyOf(refOf(server), "action"), setKey(server, "sandbox.network", [...hosts, host]));
    return html`<div class="buttons">
      ${prose(`The sandbox refused ${host}.`, "advice")}${button({ key: keyOf(refOf(server), "allow", host), label: `Allow ${host}`, text: "Allow", secondary: true, press })}
    </div>`;
  });
}
