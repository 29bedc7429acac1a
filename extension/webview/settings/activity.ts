// The Activity pane: the calls of every agent, newest first.

import { html, nothing, type TemplateResult } from "lit";
import type { Activity, ActivityPost } from "../../shared/protocol";
import { select, textField } from "../common/controls";
import { whenShown } from "../common/page";
import { callItem, callKey, statusText, type Call } from "./calls";
import { wordsOf } from "./filter";
import { bind, isOpen, remember } from "./place";
import { errorAt, send } from "./requests";
import { pagedList } from "./sections";
import { page, state, viewName } from "./state";

const shownAtFirst = 50;
const keptRecords = 1000;
const thisWindow = "This window";

export function appendActivity({ records, isFirst, session }: ActivityPost): void {
  if (viewName === "activity") page.update({ session, activity: [...(isFirst ? [] : state.activity), ...records].slice(-keptRecords) });
}

function fromRecord(record: Activity): Call {
  const { time, session, agent, workspace, server, tool, outcome, durationMs, tokens, rule, approvedBy } = record;
  const facts = { Workspace: workspace, "Approved by": approvedBy, Rule: rule, Tokens: tokens };
  return {
    executionId: `${session} ${time} ${tool}`,
    agent: session === state.session ? undefined : (agent ?? "Unknown agent"),
    serverName: server,
    toolName: tool,
    status: outcome as Call["status"],
    startedAt: Date.parse(time) - durationMs,
    durationMs,
    arguments: record.arguments,
    output: record.result,
    details: Object.entries(facts).flatMap(([name, value]) => (value ? `${name}: ${value}` : [])),
  };
}

function allCalls(): Call[] {
  const live = [...new Map([...state.calls.values(), ...state.interrupted].map((call) => [call.executionId, call])).values()];
  // This window's latest calls are in the log too, with less detail.
  const liveSince = Math.min(...[...state.calls.values()].map((call) => call.startedAt));
  const logged = state.activity.filter(({ session, time }) => session !== state.session || Date.parse(time) < liveSince);
  return [...live, ...logged.map(fromRecord)].sort((a, b) => b.startedAt - a.startedAt);
}

export function activityPane(): TemplateResult {
  const follow = whenShown([state.sidecarStarts], () => void send("activity", { type: "followMcpActivity" }));
  return html`${follow}${errorAt("activity")}${callList(allCalls())}`;
}

function callList(all: Call[]): TemplateResult {
  if (all.length === 0) return html`<p class="welcome muted">No tool has been called yet. The calls of all your agents appear here.</p>`;
  const agents = [...new Set(all.map((call) => call.agent ?? thisWindow))].sort();
  const agent = { key: "agent", label: "Filter by agent", ...bind("activity", "agent") };
  const words = wordsOf(state.place.filter);
  const calls = all.filter((call) => {
    const text = [call.serverName, call.toolName, call.uri, statusText(call)].join(" ").toLowerCase();
    return (!agents.includes(agent.value) || agent.value === (call.agent ?? thisWindow)) && words.every((word) => text.includes(word));
  });
  // Newer calls do not push one that is being read out of the list.
  const shown = Math.max(shownAtFirst, calls.findLastIndex((call) => isOpen(callKey(call))) + 1);
  const label = "Filter by server, tool or outcome";
  return html`<header class="toolbar">
      ${textField({ key: "filter", label, type: "search", placeholder: "Filter", value: state.place.filter, change: (filter) => remember({ filter }) })}
      ${select(agent, [{ value: "", title: "All agents" }, ...agents.map((value) => ({ value, title: value }))])}
    </header>
    ${calls.length === 0 ? html`<p class="inset muted" role="status">Nothing matches.</p>` : nothing} ${pagedList("calls", calls, callKey, callItem, shown)}`;
}
