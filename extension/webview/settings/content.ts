// A server's resources, templates and prompts. The host opens each in an editor.

import { html, nothing, type TemplateResult } from "lit";
import type { CompleteParams, McpServer } from "../../shared/protocol";
import { button, field, link } from "../common/controls";
import { asList, asRecord, asText } from "../common/loose";
import { icon, prose } from "../common/texts";
import { completingField } from "./completion";
import type { Lists } from "./filter";
import { bind, isOpen, typedIn } from "./place";
import { attempt, errorAt, isBusy, request } from "./requests";
import { folded, pagedList, twisty } from "./sections";
import { keyOf, refOf, state } from "./state";

/** A template or a prompt: something that opens once its blanks are filled in. */
interface Fillable {
  noun: "template" | "prompt";
  id: string;
  name: string;
  detail: string;
  description: string;
  blanks: { name: string; description?: string; required?: boolean }[];
  ref: CompleteParams["ref"];
  open: (values: Record<string, string>, signal: AbortSignal) => Promise<unknown>;
}

const byPosition = (_item: unknown, index: number): number => index;

export function resources(server: McpServer, lists: Lists): TemplateResult {
  const ref = refOf(server);
  return html`${pagedList(keyOf(ref, "resources"), lists.resources, byPosition, (item) => resource(server, asRecord(item)))}
  ${pagedList(keyOf(ref, "templates"), lists.resourceTemplates, byPosition, (item) => template(server, asRecord(item)))}`;
}

export function prompts(server: McpServer, lists: Lists): TemplateResult {
  return pagedList(keyOf(refOf(server), "prompts"), lists.prompts, byPosition, (item) => prompt(server, asRecord(item)));
}

function resource(server: McpServer, item: Record<string, unknown>): TemplateResult {
  const uri = asText(item.uri);
  const name = asText(item.name) || uri;
  const key = keyOf(refOf(server), "resources", uri);
  const tooltip = [uri, asText(item.mimeType), asText(item.description)].filter(Boolean).join("\n");
  const open = (): void => startOpening(key, (signal) => request("openResource", { serverName: server.name, uri }, signal));
  return html`<li class="item">
    <div class="row">
      <button class="twisty" data-key=${key} aria-label="Open resource ${name}" title=${tooltip} @click=${open}>
        ${icon(isBusy(key) ? "loading codicon-modifier-spin" : "file")}<span class="name">${name}</span>
        <span class="detail one-line">${asText(item.description) || uri}</span>
      </button>
      ${cancelLink(key, name)}
    </div>
    <div class="messages">${errorAt(key)}</div>
  </li>`;
}

function startOpening(key: string, open: (signal: AbortSignal) => Promise<unknown>): void {
  if (isBusy(key)) return;
  const opening = new AbortController();
  state.openings.set(key, opening);
  void attempt(key, open(opening.signal)).then(() => state.openings.delete(key));
}

function cancelLink(key: string, name: string): unknown {
  return isBusy(key) ? link({ key: `${key} cancel`, label: `Cancel opening ${name}`, text: "Cancel", press: () => state.openings.get(key)?.abort() }) : nothing;
}

function template(server: McpServer, item: Record<string, unknown>): TemplateResult {
  const uri = asText(item.uriTemplate);
  return fillable(server, {
    noun: "template",
    id: uri,
    name: asText(item.name) || uri,
    detail: uri,
    description: asText(item.description),
    blanks: asList(item.variables).map((name) => ({ name: asText(name) })),
    ref: { type: "ref/resource", uri },
    open: (variables, signal) => request("openResource", { serverName: server.name, uri, variables }, signal),
  });
}

function prompt(server: McpServer, item: Record<string, unknown>): TemplateResult {
  const name = asText(item.name);
  return fillable(server, {
    noun: "prompt",
    id: name,
    name,
    detail: asText(item.description),
    description: asText(item.description),
    blanks: asList(item.arguments)
      .map(asRecord)
      .map((blank) => ({ name: asText(blank.name), description: asText(blank.description), required: blank.required === true }))
      .filter((blank) => blank.name),
    ref: { type: "ref/prompt", name },
    open: (values, signal) => request("openPrompt", { serverName: server.name, name, arguments: values }, signal),
  });
}

function fillable(server: McpServer, item: Fillable): TemplateResult {
  const key = keyOf(refOf(server), item.noun === "prompt" ? "prompts" : "resources", item.id);
  const open = isOpen(key);
  const detail = open && item.detail === item.description ? nothing : html`<span class="detail one-line">${item.detail}</span>`;
  return html`<li class="item">
    <div class="row">${twisty({ key, label: item.name, description: item.detail }, html`<span class="name">${item.name}</span>${detail}`)}</div>
    ${open ? blanksForm(server.name, item, `${key} open`) : nothing}
  </li>`;
}

function blanksForm(serverName: string, { noun, name, description, blanks, ref, open }: Fillable, key: string): TemplateResult {
  const values = (): Record<string, string> =>
    Object.fromEntries(blanks.map((blank) => [blank.name, typedIn(key, blank.name)] as const).filter(([, value]) => value));
  const submit = (): void => {
    const missing = blanks.find((blank) => blank.required && !typedIn(key, blank.name));
    startOpening(key, (signal) => (missing ? Promise.reject(new Error(`${missing.name} is required.`)) : open(values(), signal)));
  };
  const input = (blank: Fillable["blanks"][number]): TemplateResult => {
    const query = (value: string): CompleteParams => ({ serverName, ref, argument: { name: blank.name, value }, context: { arguments: values() } });
    const text = completingField({ key: `${key}.${blank.name}`, label: blank.name, ...bind(key, blank.name) }, query, submit);
    return field(blank.name, text, { help: blank.description, required: blank.required });
  };
  return html`<div class="inset stack">
    ${folded(`${key} description`, description, 400, prose)} ${blanks.map(input)}
    <div class="buttons">${button({ key, label: `Open ${noun} ${name}`, text: "Open", secondary: true, disabled: isBusy(key), press: submit })}${cancelLink(key, name)}</div>
    ${errorAt(key)}
  </div>`;
}
