// The controls of both pages. They keep no state: each shows what it is given and reports what the user did.

import "@vscode-elements/elements/dist/vscode-button/index.js";
import "@vscode-elements/elements/dist/vscode-textarea/index.js";
import "@vscode-elements/elements/dist/vscode-textfield/index.js";
import { html, nothing, type TemplateResult } from "lit";
import { live } from "lit/directives/live.js";

export interface Control {
  key: string;
  /** The accessible name. */
  label: string;
}

export interface Button extends Control {
  /** What is shown, where that is shorter than the label. */
  text?: string;
  secondary?: boolean;
  disabled?: boolean;
  press: (event: MouseEvent) => void;
}

export interface Input<Value> extends Control {
  value: Value;
  change: (value: Value) => void;
}

interface TextInput extends Input<string> {
  placeholder?: string;
  invalid?: boolean;
}

export function icon(name: string, tone = ""): TemplateResult {
  return html`<span class="codicon codicon-${name} ${tone}" aria-hidden="true"></span>`;
}

export function button({ key, label, text = label, secondary = false, disabled = false, press }: Button): TemplateResult {
  // The element's own `disabled` would take it out of the tab order, and the focus with it.
  return html`<vscode-button
    data-key=${key}
    aria-label=${label}
    aria-disabled=${disabled}
    ?secondary=${secondary}
    @keydown=${keepSpaceFromScrolling}
    @click=${disabled ? nothing : press}
    >${text}</vscode-button
  >`;
}

function keepSpaceFromScrolling(event: KeyboardEvent): void {
  if (event.key === " ") event.preventDefault();
}

export function link({ key, label, text = label, press }: Button): TemplateResult {
  return html`<button class="link" data-key=${key} aria-label=${label} @click=${press}>${text}</button>`;
}

export function iconButton(name: string, { key, label, press }: Button): TemplateResult {
  return html`<button class="icon-button" data-key=${key} aria-label=${label} title=${label} @click=${press}>${icon(name)}</button>`;
}

// Switches and checkboxes are native, because vscode-checkbox misses the click
// that a screen reader sends and cannot have a name other than its caption.
export function checkbox({ key, label, value, change }: Input<boolean>, role: "checkbox" | "switch" = "checkbox"): TemplateResult {
  return html`<input
    type="checkbox"
    class=${role}
    role=${role}
    data-key=${key}
    aria-label=${label}
    .checked=${live(value)}
    @change=${(event: Event) => change((event.target as HTMLInputElement).checked)}
  />`;
}

export function select({ key, label, value, change }: Input<string>, options: { value: string; title: string }[]): TemplateResult {
  return html`<select data-key=${key} aria-label=${label} @change=${(event: Event) => change(valueOf(event))}>
    ${options.map((option) => html`<option value=${option.value} .selected=${live(option.value === value)}>${option.title}</option>`)}
  </select>`;
}

export function textField(
  input: TextInput & { type?: "text" | "search" | "email" | "url" | "date" | "datetime-local"; submit?: () => void },
): TemplateResult {
  return html`<vscode-textfield
    data-key=${input.key}
    .label=${input.label}
    .type=${input.type ?? "text"}
    .placeholder=${input.placeholder}
    .value=${live(input.value)}
    ?invalid=${input.invalid}
    @input=${(event: Event) => input.change(valueOf(event))}
    @keydown=${(event: KeyboardEvent) => event.key === "Enter" && !event.isComposing && input.submit?.()}
  ></vscode-textfield>`;
}

export function textArea(input: TextInput & { rows: number; code?: boolean }): TemplateResult {
  return html`<vscode-textarea
    data-key=${input.key}
    resize="vertical"
    .label=${input.label}
    .rows=${input.rows}
    .placeholder=${input.placeholder}
    .value=${live(input.value)}
    ?monospace=${input.code}
    ?invalid=${input.invalid}
    @input=${(event: Event) => input.change(valueOf(event))}
  ></vscode-textarea>`;
}

export function valueOf(event: Event): string {
  return (event.target as HTMLInputElement).value;
}

/** A control with its caption above, and its explanation below. */
export function field(caption: string, input: unknown, { help = "", required = false } = {}): TemplateResult {
  return html`<label class="field">
    <span class="caption">${caption}${required ? html` <span class="muted">required</span>` : nothing}</span>
    ${input} ${prose(help, "muted")}
  </label>`;
}

/** Someone else's text, with its line breaks. */
export function prose(text: string | undefined, tone = ""): unknown {
  return text ? html`<p class="prose ${tone}">${text}</p>` : nothing;
}

/** Prose of the sidecar's, which puts commands in backticks. */
export function advice(text: string | undefined, tone = ""): unknown {
  const parts = text?.split(/`([^`\n]+)`/).map((part, i) => (i % 2 ? html`<code>${part}</code>` : part));
  return text ? html`<p class="prose ${tone}">${parts}</p>` : nothing;
}

export function fault(message: string | undefined): unknown {
  return message ? html`<p class="prose fault" role="alert">${message}</p>` : nothing;
}

export function notice(tone: "info" | "warning" | "error", content: unknown): TemplateResult {
  return html`<div class="notice" role="status">${icon(tone, tone)}<div class="stack">${content}</div></div>`;
}

const diffTones: Record<string, string> = { "+": "added", "-": "removed", "@": "muted" };

export function diff(unified: string): TemplateResult {
  const lines = unified.trimEnd().split("\n");
  return html`<pre class="diff">${lines.map((line) => html`<span class=${diffTones[line.charAt(0)] ?? ""}>${line}</span>`)}</pre>`;
}
