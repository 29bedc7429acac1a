// A text field that offers the server's own suggestions.

import { html, nothing, type TemplateResult } from "lit";
import { live } from "lit/directives/live.js";
import type { CompleteParams } from "../../shared/protocol";
import { submitOnEnter, valueOf, type Input } from "../common/controls";
import { asList, asRecord, asText } from "../common/loose";
import { focusedKey } from "../common/page";
import { request } from "./requests";
import { page, state } from "./state";

const typingPauseMs = 120;

function dismiss(): void {
  page.update({ suggestions: undefined });
}

// The list pushes down what follows it. Closing it on blur would move a button from under a press.
document.addEventListener("click", () => {
  if (state.suggestions && state.suggestions.key !== focusedKey()) dismiss();
});

function suggest(key: string, query: CompleteParams): void {
  const mine = (state.suggestions = { key, values: state.suggestions?.key === key ? state.suggestions.values : [], active: -1 });
  const ask = async (): Promise<void> => {
    // Suggestions are a convenience: a server that fails to give them leaves a plain field.
    const result = await request("completion/complete", query).catch(() => undefined);
    mine.values = asList(asRecord(result?.completion).values).map(asText).filter(Boolean);
    mine.active = -1;
    page.update();
  };
  setTimeout(() => state.suggestions === mine && void ask(), typingPauseMs);
}

export function completingField({ key, label, value, change }: Input<string>, query: (typed: string) => CompleteParams, submit: () => void): TemplateResult {
  const { values, active } = state.suggestions?.key === key ? state.suggestions : { values: [], active: -1 };
  const onInput = (event: Event): void => {
    change(valueOf(event));
    suggest(key, query(valueOf(event)));
  };
  const onKey = (event: KeyboardEvent): void => {
    if (event.isComposing) return;
    const { suggestions } = state;
    const chosen = suggestions?.values[suggestions.active];
    if (event.key === "Enter" && chosen !== undefined) pick(event, chosen);
    else if (event.key === "Enter") submitOnEnter(event, submit);
    else if (event.key === "Escape" || event.key === "Tab") dismiss();
    else if (event.key === "ArrowDown" && !suggestions) suggest(key, query(valueOf(event)));
    else if (event.key === "ArrowDown" || event.key === "ArrowUp") move(event);
  };
  // Taking the press keeps the focus in the field.
  const option = (suggestion: string, i: number): TemplateResult =>
    html`<li id="suggestion-${i}" role="option" aria-selected=${i === active} @mousedown=${(event: Event) => event.preventDefault()} @click=${(event: Event) => pick(event, suggestion)}>
      ${suggestion}
    </li>`;
  const pick = (event: Event, suggestion: string): void => {
    event.preventDefault(); // or the label around the field would click it, and Enter would add a line
    change(suggestion);
    dismiss();
  };
  const expanded = values.length > 0;
  return html`<div class="completing">
    <textarea
      class="text"
      rows="1"
      spellcheck="false"
      role="combobox"
      autocomplete="off"
      aria-autocomplete="list"
      data-key=${key}
      aria-label=${label}
      aria-expanded=${expanded}
      aria-controls=${expanded ? "suggestions" : nothing}
      aria-activedescendant=${active >= 0 ? `suggestion-${active}` : nothing}
      .value=${live(value)}
      @input=${onInput}
      @focus=${(event: Event) => suggest(key, query(valueOf(event)))}
      @keydown=${onKey}
    ></textarea>
    ${expanded ? html`<ul id="suggestions" role="listbox" tabindex="-1" aria-label="Suggestions for ${label}">${values.map(option)}</ul>` : nothing}
  </div>`;
}

function move(event: KeyboardEvent): void {
  const list = state.suggestions;
  if (!list?.values.length) return;
  event.preventDefault();
  const { length } = list.values;
  const active = event.key === "ArrowDown" ? (list.active + 1) % length : (Math.max(list.active, 0) + length - 1) % length;
  list.active = active;
  page.afterDraw(() => document.getElementById(`suggestion-${active}`)?.scrollIntoView({ block: "nearest" }));
}
