// Parts that open and close. A closed part is not drawn at all, and a long list is drawn a page at a time.

import { html, nothing, type TemplateResult } from "lit";
import { live } from "lit/directives/live.js";
import { repeat } from "lit/directives/repeat.js";
import { checkbox, link, segments, valueOf, type Control, type Input, type Segment } from "../common/controls";
import { fold } from "../common/fold";
import { icon, prose } from "../common/texts";
import { isOpen, remember, setOpen } from "./place";
import { errorAt } from "./requests";
import { page, state } from "./state";

interface Twisty extends Control {
  openByDefault?: boolean;
  /** What a screen reader says after the label. */
  description?: string;
}

export function twisty({ key, label, description, openByDefault }: Twisty, content: unknown): TemplateResult {
  const open = isOpen(key, openByDefault);
  return html`<button
    class="twisty"
    data-key=${key}
    aria-label=${label}
    aria-description=${description ?? nothing}
    aria-expanded=${open}
    @click=${() => setOpen(key, !isOpen(key, openByDefault))}
  >
    ${icon(open ? "chevron-down" : "chevron-right")}${content}
  </button>`;
}

export function folded(key: string, text: string | undefined, limit: number, show: (text: string) => unknown): unknown {
  return fold({ key, value: isOpen(key), change: (open) => setOpen(key, open) }, text, limit, show);
}

export function pageTitle(glyph: string, title: string): TemplateResult {
  return html`<header><h1 data-key="heading" tabindex="-1">${icon(glyph)}<span>${title}</span></h1></header>`;
}

/** The bar of tabs stays in sight, and so does `tool` beside it. */
export function tabs<Value extends string>(input: Input<Value>, options: Segment<Value>[], content: unknown, tool: unknown = nothing): TemplateResult {
  const title = options.find(({ value }) => value === input.value)?.title;
  return html`<nav>${segments(input, options, "tab")}${tool}</nav>
    <section role="tabpanel" aria-label=${title ?? nothing}>${content}</section>`;
}

const pageSize = 100;

export function pagedList<Item>(key: string, items: Item[], idOf: (item: Item, index: number) => unknown, show: (item: Item) => unknown, first = pageSize): TemplateResult {
  const shown = Math.max(state.place.shown[key] ?? 0, first);
  const more = (): void => {
    state.place.shown[key] = shown + pageSize;
    remember();
  };
  const left = items.length - shown;
  const label = left > pageSize ? `Show ${pageSize} more of ${left}` : `Show ${left} more`;
  return html`<ul>
      ${repeat(items.slice(0, shown), idOf, show)}
    </ul>
    ${left > 0 ? html`<p class="inset">${link({ key: `${key} more`, label, press: more })}</p>` : nothing}`;
}

export function switchRow(input: Input<boolean>, { text = input.label, help = "" } = {}): TemplateResult {
  return html`<div>
    <label class="setting"><span>${text}</span>${checkbox(input, "switch")}</label>
    ${prose(help, "muted small")}${errorAt(input.key)}
  </div>`;
}

/** It is saved when it is left or on Enter. Until then, no update overwrites it. */
export function settingField({ key, label, value, change }: Input<string>, type: "number" | "url", placeholder = ""): TemplateResult {
  const commit = (event: Event): void => {
    page.update({ typing: undefined });
    change(valueOf(event));
  };
  return html`<input
    class="text"
    type=${type}
    step="any"
    placeholder=${placeholder}
    data-key=${key}
    aria-label=${label}
    .value=${live(state.typing?.key === key ? state.typing.text : value)}
    @input=${(event: Event) => page.update({ typing: { key, text: valueOf(event) } })}
    @blur=${() => page.update({ typing: undefined })}
    @change=${commit}
  />`;
}

/** Arrow keys move among the rows and fold them, as in the editor's own trees. */
export function moveAmongRows(event: KeyboardEvent): void {
  const from = event.target;
  if (!(from instanceof HTMLElement) || event.altKey || event.ctrlKey || event.metaKey) return;
  if (!from.matches(".twisty") && !(from.dataset.key === "filter" && event.key === "ArrowDown")) return;
  const rows = [...document.querySelectorAll<HTMLElement>("[data-key=filter], .twisty")];
  const index = rows.indexOf(from);
  const parent = from.closest("li")?.parentElement?.closest("li")?.querySelector<HTMLElement>(".twisty");
  const moves: Record<string, () => void> = {
    ArrowDown: () => rows[index + 1]?.focus(),
    ArrowUp: () => rows[index - 1]?.focus(),
    Home: () => rows.find((row) => row.matches(".twisty"))?.focus(),
    End: () => rows.at(-1)?.focus(),
    ArrowRight: () => from.ariaExpanded === "false" && from.click(),
    ArrowLeft: () => (from.ariaExpanded === "true" ? from.click() : parent?.focus()),
  };
  const move = moves[event.key];
  if (!move) return;
  event.preventDefault();
  move();
}
