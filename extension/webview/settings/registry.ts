// Finds servers in the MCP registry, adds one after showing what it would run, and updates those that came from there.

import { html, nothing, type TemplateResult } from "lit";
import type { Input as RegistryInput, Overview, RegistryPost, RegistryServer, Update } from "../../shared/protocol";
import { button, field, link, select, textArea, textField } from "../common/controls";
import { whenShown } from "../common/page";
import { diff, errorText, notice, prose } from "../common/texts";
import { spellOut } from "../common/words";
import { destinationFields, destinationOf } from "./add";
import { bind, isOpen, typedIn } from "./place";
import { errorAt, isBusy, send } from "./requests";
import { pagedList, twisty } from "./sections";
import { keyOf, page, state } from "./state";

const form = "registry";
const shownAtFirst = 10;

function search(text: string): void {
  bind(form, "searched").change(text);
  page.update({ listings: undefined });
  if (text) void send("search registry", { type: "findMcpRegistry", text });
}

/** A slow answer may be to an earlier search. */
export function showListings(listings: RegistryPost): void {
  if (listings.query === typedIn(form, "searched")) page.update({ listings });
}

export function registryForm(done: () => void, overview: Overview): TemplateResult {
  const searched = typedIn(form, "searched");
  const submit = (): void => search(typedIn(form, "words").trim());
  const found = state.listings;
  return html`${whenShown([], () => search(searched))}
    <div class="toolbar">
      ${textField({ key: "registry words", label: "Words of a server's name", placeholder: "Server name", submit, ...bind(form, "words") })}
      ${button({ key: "search registry", label: "Search the registry", text: "Search", secondary: true, press: submit })}
    </div>
    ${isBusy("search registry") ? html`<p class="muted" role="status">Searching…</p>` : nothing} ${errorAt("search registry")} ${errorText(found?.error)}
    ${found && !found.error && found.servers.length === 0 ? html`<p class="muted" role="status">No server's name has those words.</p>` : nothing}
    ${found?.servers.length ? pagedList(`listings ${searched}`, found.servers, ({ name }) => name, (server) => listing(server, overview, done), shownAtFirst) : nothing}
    ${state.servers.length > 0 ? updates() : nothing}`;
}

function listing(server: RegistryServer, overview: Overview, done: () => void): TemplateResult {
  const key = `listing ${server.name}`;
  const open = isOpen(key);
  const detail = `${server.deprecated ? "Deprecated. " : ""}${spellOut(server.description)}`;
  // The name is shown before the title, since only the name says who published it.
  const title = html`<span class="name" title=${server.name}>${spellOut(server.name)}</span><span class="detail ${open ? "" : "one-line"}">${detail}</span>`;
  return html`<li class="listing" aria-label="Listing ${server.name}">
    <div class="row">${twisty({ key, label: server.name, description: detail }, title)}</div>
    ${open ? html`<div class="stack">${addition(server, key, overview, done)}</div>` : nothing}
  </li>`;
}

function addition({ name, version, repository, suggestedName, options }: RegistryServer, key: string, overview: Overview, done: () => void): TemplateResult {
  const facts = prose(spellOut([`Version ${version}`, repository].filter(Boolean).join("\n")), "muted small");
  const chosen = bind(form, `${key} kind`);
  const option = options.find(({ kind }) => kind === chosen.value) ?? options.find(({ unusable }) => !unusable) ?? options[0];
  if (!option) return html`${facts}${prose("Its listing gives no way to run it.")}`;
  const { kind, target, details = [], unusable, inputs } = option;
  const kinds = options.map((other) => ({ value: other.kind, title: other.kind }));
  const values = `${key} ${kind}`;
  const add = async (): Promise<void> => {
    if (isBusy(key)) return;
    const destination = destinationOf(form, key, overview);
    if (await send(key, { type: "addMcpRegistryServer", text: name, version, kind, values: valuesOf(values, inputs), ...destination })) done();
  };
  const submit = (): void => void add();
  return html`${facts} ${options.length > 1 ? field("Run as", select({ ...chosen, key: `${key} kind`, label: "Run as", value: kind }, kinds)) : nothing}
  ${unusable
    ? notice("warning", prose(unusable))
    : html`<pre>${spellOut([target, ...details].join("\n"))}</pre>
        ${inputs.map((input) => inputField(values, input))} ${destinationFields(form, key, overview, submit, suggestedName)} ${errorAt(key)}
        <div class="buttons">${button({ key: `${key} add`, label: `Add ${name}`, text: isBusy(key) ? "Adding…" : "Add", disabled: isBusy(key), press: submit })}</div>`}`;
}

function entryOf(owner: string, { name, secret }: RegistryInput): ReturnType<typeof bind> {
  return bind(form, `${owner} input ${name}`, secret ? state.secrets : state.place.typed);
}

function valuesOf(owner: string, inputs: RegistryInput[]): Record<string, string> {
  return Object.fromEntries(inputs.map((input) => [input.name, entryOf(owner, input).value.trim()] as const).filter(([, value]) => value));
}

function inputField(owner: string, input: RegistryInput): TemplateResult {
  const { name, description = "", required, secret, choices = [] } = input;
  const common = { key: `${owner} input ${name}`, label: name, ...entryOf(owner, input) };
  const control = input.repeated
    ? textArea({ ...common, placeholder: "One value on each line" })
    : choices.length > 0
      ? select(common, [{ value: "", title: input.default ?? "Not set" }, ...choices.map((value) => ({ value, title: value }))])
      : textField({ ...common, type: secret ? "password" : undefined, placeholder: input.default });
  return field(name, control, { required, help: `${description}${secret ? "\nIt goes to the secret store." : ""}`.trim() });
}

function updates(): TemplateResult {
  const check = (): void => {
    page.update({ updates: undefined });
    void send("find updates", { type: "findMcpUpdates" });
  };
  return html`<div>${link({ key: "find updates", label: "Check for updates", text: isBusy("find updates") ? "Checking…" : undefined, press: check })}</div>
    ${errorAt("find updates")} ${state.updates?.length === 0 ? html`<p class="muted" role="status">No server from the registry has a newer version.</p>` : nothing}
    ${state.updates?.map(updateItem)}`;
}

function updateItem(update: Update): TemplateResult {
  const { serverName, source, projectPath, from, to, problem, inputs } = update;
  const key = keyOf({ serverName, source, projectPath }, "update");
  const apply = async (): Promise<void> => {
    const saved = await send(key, { type: "updateMcpServer", serverName, source, projectPath, version: to, values: valuesOf(key, inputs) });
    if (saved) page.update({ updates: state.updates?.filter((other) => other !== update) });
  };
  return html`<div class="stack tight" role="group" aria-label="Update of ${serverName}">
    <p><strong>${serverName}</strong> <span class="muted">${to ? `${from} → ${to}` : from}</span></p>
    ${problem
      ? errorText(problem)
      : html`${diff(spellOut(update.diff))} ${inputs.map((input) => inputField(key, input))} ${errorAt(key)}
          <div class="buttons">${button({ key, label: `Update ${serverName}`, text: "Update", disabled: isBusy(key), press: () => void apply() })}</div>`}
  </div>`;
}
