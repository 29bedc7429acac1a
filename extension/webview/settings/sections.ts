// Parts that open and close. A closed part is not drawn at all, and a long list is drawn a page at a time.

import { html, nothing, type TemplateResult } from "lit";
import { live } from "lit/directives/live.js";
import { repeat } from "lit/directives/repeat.js";
import { checkbox, link, valueOf, type Control, type Input } from "../common/controls";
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

export function section(head: Twisty & { title?: string; size?: number; pane?: boolean }, body: () => unknown): TemplateResult {
  const title = html`<span class="name">${head.title ?? head.label}</span>${head.size ? html`<span class="size">${head.size}</span>` : nothing}`;
  return html`<section class=${head.pane ? "pane" : "part"} aria-label=${head.label}>
    <div class="row" role="heading" aria-level=${head.pane ? 2 : 3}>${twisty(head, title)}</div>
    ${isOpen(head.key, head.openByDefault) ? body() : nothing}
  </section>`;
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
export function navigate(event: KeyboardEvent): void {
  const from = event.target;
  if (!(from instanceof HTMLElement) || !from.matches(".twisty") || event.altKey || event.ctrlKey || event.metaKey) return;
  const rows = [...document.querySelectorAll<HTMLElement>(".twisty")];
  const index = rows.indexOf(from);
  const open = from.ariaExpanded === "true";
  const parent = from.closest("li, section")?.parentElement?.closest("li, section")?.querySelector<HTMLElement>(".twisty");
  const moves: Record<string, () => void> = {
    ArrowDown: () => rows[index + 1]?.focus(),
    ArrowUp: () => rows[index - 1]?.focus(),
    Home: () => rows[0]?.focus(),
    End: () => rows.at(-1)?.focus(),
    ArrowRight: () => (open ? rows[index + 1]?.focus() : from.click()),
    ArrowLeft: () => (open ? from.click() : parent?.focus()),
  };
  const move = moves[event.key];
  if (!move) return;
  event.preventDefault();
  move();
}
