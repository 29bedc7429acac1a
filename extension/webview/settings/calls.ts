// Recent calls, from any agent or from the view itself.

import { html, nothing, type TemplateResult } from "lit";
import type { RecentCall } from "../../shared/protocol";
import { icon, iconButton, link, prose, type Button } from "../common/controls";
import { duration, timeOfDay } from "../common/words";
import { isOpen } from "./memory";
import { model } from "./model";
import { attempt, errorAt, request, send } from "./requests";
import { pagedList, section, twisty } from "./sections";

const statuses: Record<RecentCall["status"], { text: string; glyph: string; tone: string }> = {
  preview: { text: "Being written", glyph: "edit", tone: "inactive" },
  asking: { text: "Waiting for approval", glyph: "shield", tone: "waiting" },
  running: { text: "Running", glyph: "loading codicon-modifier-spin", tone: "busy" },
  completed: { text: "Completed", glyph: "check", tone: "good" },
  error: { text: "Failed", glyph: "error", tone: "failing" },
  cancelled: { text: "Cancelled", glyph: "debug-stop", tone: "inactive" },
  denied: { text: "Denied", glyph: "circle-slash", tone: "inactive" },
  invalid: { text: "Invalid call", glyph: "warning", tone: "waiting" },
};

const shownAtFirst = 10;

export function recentCalls(): TemplateResult {
  const calls = [...model.calls.values()];
  return section({ key: "calls", label: "Recent calls", size: calls.length, pane: true, openByDefault: true }, () =>
    calls.length === 0 ? html`<p class="inset muted">No tool has been called yet.</p>` : pagedList("calls", calls, (call) => call.executionId, callItem, shownAtFirst),
  );
}

function nameOf(call: RecentCall): string {
  return call.toolName ?? call.uri ?? "unknown tool";
}

function statusText({ status, durationMs }: RecentCall): string {
  return statuses[status].text + (durationMs ? ` · ${duration(durationMs)}` : "");
}

function canceller(call: RecentCall, key: string): Button | undefined {
  if (call.status !== "asking" && call.status !== "running") return undefined;
  const press = (): void => void send(key, { type: "cancelMcpCall", executionId: call.executionId });
  return { key, label: `Cancel ${nameOf(call)}`, text: "Cancel", press };
}

function callItem(call: RecentCall): TemplateResult {
  const key = `call ${call.executionId}`;
  const { glyph, tone } = statuses[call.status];
  const facts = [call.serverName, statusText(call)].filter(Boolean).join(" · ");
  const cancel = canceller(call, `${key} cancel`);
  const title = html`${icon(glyph, tone)}<span class="name" title=${nameOf(call)}>${nameOf(call)}</span><span class="detail">${facts}</span>`;
  return html`<li class="call" aria-label="Call ${nameOf(call)}">
    <div class="row">
      ${twisty({ key, label: `Details of the call to ${nameOf(call)}`, description: facts }, title)}
      ${cancel ? iconButton("debug-stop", cancel) : html`<span class="time muted small">${timeOfDay(call.startedAt)}</span>`}
    </div>
    <div class="messages stack tight">${progress(call)}${errorAt(`${key} cancel`)}</div>
    ${isOpen(key) ? html`<div class="inset stack tight">${excerpt("Arguments", call.arguments)}${output(call, key)}</div>` : nothing}
  </li>`;
}

/** A call as it is shown under the form that made it. */
export function callOutcome(call: RecentCall, key: string): TemplateResult {
  const { glyph, tone } = statuses[call.status];
  const cancel = canceller(call, `${key} cancel`);
  return html`<div class="stack tight" role="group" aria-label="Result">
    <div class="choice">${icon(glyph, tone)}<span role="status">${statusText(call)}</span>${cancel ? link({ ...cancel, label: "Cancel this run" }) : nothing}</div>
    ${progress(call)}${errorAt(`${key} cancel`)}${output(call, key)}
  </div>`;
}

function progress({ status, progress: report }: RecentCall): unknown {
  if (status !== "running" || !report) return nothing;
  return html`<vscode-progress-bar aria-label="Progress" .value=${report.progress} .max=${report.total ?? 0} ?indeterminate=${!report.total}></vscode-progress-bar>
    ${prose(report.message, "muted small")}`;
}

function excerpt(title: string, text: string | undefined): unknown {
  return text ? html`<span class="muted small">${title}</span><pre class="scrolls" tabindex="0" role="group" aria-label=${title}>${text}</pre>` : nothing;
}

function output(call: RecentCall, callKey: string): TemplateResult {
  const key = `${callKey} output`;
  const path = call.outputFile;
  return html`${excerpt("Output", call.output)} ${call.images?.map((source, i) => html`<img src=${source} alt="Image ${i + 1} from ${nameOf(call)}" />`)}
  ${path ? html`<div>${link({ key, label: "Open the whole output", press: () => void attempt(key, request("openOutput", { path })) })}${errorAt(key)}</div>` : nothing}`;
}
