// Recent calls, from any agent or from the view itself.

import { html, nothing, type TemplateResult } from "lit";
import type { CallsPost, RecentCall } from "../../shared/protocol";
import { iconButton, link, type Button } from "../common/controls";
import { advice, argumentLines, icon, prose } from "../common/texts";
import { count, duration, timeOfDay } from "../common/words";
import { remedyButton } from "./options";
import { isOpen } from "./place";
import { attempt, errorAt, request, send } from "./requests";
import { pagedList, section, twisty } from "./sections";
import { page, state } from "./state";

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

export function updateCalls({ ids, calls }: CallsPost): void {
  for (const call of calls) state.calls.set(call.executionId, call);
  page.update({ calls: new Map(ids.flatMap((id) => state.calls.get(id) ?? []).map((call) => [call.executionId, call])) });
}

const keyOf = (call: RecentCall): string => `call ${call.executionId}`;

export function recentCalls(): TemplateResult {
  const calls = [...state.calls.values()];
  // Newer calls do not push one that is being read out of sight.
  const shown = Math.max(shownAtFirst, calls.findLastIndex((call) => isOpen(keyOf(call))) + 1);
  return section({ key: "calls", label: "Recent calls", size: calls.length, pane: true, openByDefault: true }, () =>
    calls.length === 0 ? html`<p class="inset muted">No tool has been called yet.</p>` : pagedList("calls", calls, keyOf, callItem, shown),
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
  const key = keyOf(call);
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
    ${isOpen(key) ? html`<div class="inset stack tight">${excerpt("Arguments", call.arguments && argumentLines(call.arguments))}${output(call, key)}</div>` : nothing}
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

function excerpt(title: string, text: unknown): unknown {
  return text ? html`<span class="muted small">${title}</span><pre class="scrolls" tabindex="0" role="group" aria-label=${title}>${text}</pre>` : nothing;
}

function output(call: RecentCall, callKey: string): TemplateResult {
  const key = `${callKey} output`;
  const { outputFile: path, images = [] } = call;
  const name = nameOf(call);
  const picture = (dataUrl: string, i: number): TemplateResult => {
    const enlarge = (): void => void attempt(key, request("openImage", { dataUrl }));
    return html`<button class="picture" data-key="${key} ${i}" aria-label="Enlarge image ${i + 1} from ${name}" title="Open in an editor" @click=${enlarge}>
      <img src=${dataUrl} alt="Image ${i + 1} from ${name}" />
    </button>`;
  };
  const waiting = call.status === "error" ? state.servers.find((server) => server.name === call.serverName && server.health === "waiting") : undefined;
  return html`${excerpt("Output", call.output)}
    <div class="buttons">
      ${images.map(picture)} ${waiting ? remedyButton(waiting, `${key} remedy`) : nothing}
      ${path ? link({ key, label: "Open the whole output", press: () => void attempt(key, request("openOutput", { path })) }) : nothing}
    </div>
    ${call.imagesDropped ? prose(`Its ${count(call.imagesDropped, "image")} made room for those of later calls.`, "muted small") : nothing}
    ${advice(call.appNote, "muted small")} ${errorAt(key)}`;
}
