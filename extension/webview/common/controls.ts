// The controls of both pages. They keep no state: each shows what it is given and reports what the user did.

import "@vscode-elements/elements/dist/vscode-button/index.js";
import { html, nothing, type TemplateResult } from "lit";
import { live } from "lit/directives/live.js";
import { icon, prose } from "./texts";

export interface Control {
  key: string;
  /** The accessible name. */
  label: string;
}

export interface Button extends Control {
  /** What is shown, where that is shorter than the label. */
  text?: string;
  /** A tooltip. */
  title?: string;
  secondary?: boolean;
  disabled?: boolean;
  press: () => void;
}

export interface Input<Value> extends Control {
  value: Value;
  change: (value: Value) => void;
}

interface TextInput extends Input<string> {
  placeholder?: string;
  invalid?: boolean;
  submit?: () => void;
}

export function button({ key, label, text = label, title, secondary = false, disabled = false, press }: Button): TemplateResult {
  // The element's own `disabled` would take it out of the tab order, and the focus with it.
  return html`<vscode-button
    data-key=${key}
    aria-label=${label}
    title=${title ?? nothing}
    aria-disabled=${disabled}
    ?secondary=${secondary}
    @keydown=${keepSpaceFromScrolling}
    @click=${disabled ? nothing : press}
    ><span>${text}</span></vscode-button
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

export function textField(input: TextInput & { type?: "search" | "password" | "date" | "datetime-local" }): TemplateResult {
  return html`<input
    class="text"
    type=${input.type ?? "text"}
    autocomplete="off"
    spellcheck="false"
    data-key=${input.key}
    aria-label=${input.label}
    aria-invalid=${input.invalid ?? false}
    placeholder=${input.placeholder ?? nothing}
    .value=${live(input.value)}
    @input=${(event: Event) => input.change(valueOf(event))}
    @keydown=${(event: KeyboardEvent) => submitOnEnter(event, input.submit)}
  />`;
}

/** A field that keeps line breaks, and grows with them. */
export function textArea(input: TextInput & { code?: boolean }): TemplateResult {
  return html`<textarea
    class="text ${input.code ? "code" : ""}"
    rows=${Math.max(input.code ? 3 : 1, input.value.split("\n", 12).length)}
    spellcheck="false"
    data-key=${input.key}
    aria-label=${input.label}
    aria-invalid=${input.invalid ?? false}
    placeholder=${input.placeholder ?? nothing}
    .value=${live(input.value)}
    @input=${(event: Event) => input.change(valueOf(event))}
    @keydown=${(event: KeyboardEvent) => submitOnEnter(event, input.submit)}
  ></textarea>`;
}

/** With Shift, or in a text that has several lines already, Enter adds a line. With Ctrl it always submits. */
export function submitOnEnter(event: KeyboardEvent, submit?: () => void): void {
  if (!submit || event.key !== "Enter" || event.isComposing || event.shiftKey) return;
  if (valueOf(event).includes("\n") && !event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  if (!event.repeat) submit();
}

export function valueOf(event: Event): string {
  return (event.target as HTMLInputElement).value;
}

export function caption(text: string, required = false): TemplateResult {
  return html`<span class="caption">${text}${required ? html` <span class="muted">required</span>` : nothing}</span>`;
}

/** A control with its caption above, and its explanation below. */
export function field(title: string, input: unknown, { help = "", required = false } = {}): TemplateResult {
  return html`<label class="field">${caption(title, required)}${input}${prose(help, "muted")}</label>`;
}

/** A checkbox with its text beside it. */
export function labelledCheckbox(input: Input<boolean>, text: unknown = input.label): TemplateResult {
  return html`<label class="choice">${checkbox(input)}<div>${text}</div></label>`;
}

export interface Segment<Value> {
  value: Value;
  title: string;
  size?: number;
  help?: string;
  disabled?: boolean;
}

/** A row of choices with one stop for Tab. Arrow keys only move the focus, so that passing over a choice does not make it. */
export function segments<Value extends string>({ key, label, value, change }: Input<Value>, options: Segment<Value>[], role: "radio" | "tab" = "radio"): TemplateResult {
  const segment = (option: Segment<Value>): TemplateResult => {
    const chosen = option.value === value;
    return html`<button
      role=${role}
      data-key="${key} ${option.value}"
      aria-label=${option.title}
      aria-checked=${role === "radio" ? chosen : nothing}
      aria-selected=${role === "tab" ? chosen : nothing}
      aria-disabled=${option.disabled ?? false}
      title=${option.help ?? nothing}
      tabindex=${chosen ? 0 : -1}
      @click=${() => chosen || option.disabled || change(option.value)}
    >
      ${option.title}${option.size ? html`<span class="size">${option.size}</span>` : nothing}
    </button>`;
  };
  return html`<div role=${role === "tab" ? "tablist" : "radiogroup"} aria-label=${label} @keydown=${moveSideways}>${options.map(segment)}</div>`;
}

function moveSideways(event: KeyboardEvent): void {
  const { previousElementSibling, nextElementSibling } = event.target as HTMLElement;
  const next = { ArrowLeft: previousElementSibling, ArrowRight: nextElementSibling }[event.key];
  if (next instanceof HTMLElement) next.focus();
}
