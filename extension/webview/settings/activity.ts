// The Activity pane: the calls of every agent, newest first.

import { html, nothing, type TemplateResult } from "lit";
import type { RecentCall } from "../../shared/protocol";
import { textField } from "../common/controls";
import { callItem, callKey, statusText } from "./calls";
import { wordsOf } from "./filter";
import { isOpen, remember } from "./place";
import { pagedList } from "./sections";
import { state } from "./state";

const shownAtFirst = 50;

function allCalls(): RecentCall[] {
  const calls = new Map([...state.calls.values(), ...state.interrupted].map((call) => [call.executionId, call]));
  return [...calls.values()].sort((a, b) => b.startedAt - a.startedAt);
}

export function activityPane(): TemplateResult {
  const all = allCalls();
  if (all.length === 0) return html`<p class="welcome muted">No tool has been called yet. The calls of all your agents appear here.</p>`;
  const words = wordsOf(state.place.filter);
  const calls = all.filter((call) => {
    const text = [call.serverName, call.toolName, call.uri, statusText(call)].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
  // Newer calls do not push one that is being read out of the list.
  const shown = Math.max(shownAtFirst, calls.findLastIndex((call) => isOpen(callKey(call))) + 1);
  const label = "Filter by server, tool or outcome";
  return html`<header class="toolbar">
      ${textField({ key: "filter", label, type: "search", placeholder: "Filter", value: state.place.filter, change: (filter) => remember({ filter }) })}
    </header>
    ${calls.length === 0 ? html`<p class="inset muted" role="status">Nothing matches.</p>` : nothing} ${pagedList("calls", calls, callKey, callItem, shown)}`;
}
