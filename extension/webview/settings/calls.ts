// One call, as a row of the Activity pane or as the result under a form.

import { html, nothing, type TemplateResult } from "lit";
import type { CallsPost, RecentCall } from "../../shared/protocol";
import { iconButton, link, type Button } from "../common/controls";
import { advice, argumentLines, icon, prose } from "../common/texts";
import { baseName, count, duration, timeOfDay } from "../common/words";
import { remedyButton } from "./actions";
import { isOpen } from "./place";
import { attempt, errorAt, request, send } from "./requests";
import { twisty } from "./sections";
import { page, state } from "./state";

/** A call of this window's, or one from the activity log. */
export type Call = RecentCall & { agent?: string; details?: string[] };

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

export function updateCalls({ ids, calls }: CallsPost): void {
  for (const call of calls) state.calls.set(call.executionId, call);
  page.update({ calls: new Map(ids.flatMap((id) => state.calls.get(id) ?? []).map((call) => [call.executionId, call])) });
}

export function callOf(executionId = ""): RecentCall | undefined {
  return state.interrupted.find((call) => call.executionId === executionId) ?? state.calls.get(executionId);
}

export const callKey = (call: RecentCall): string => `call ${call.executionId}`;

function nameOf(call: RecentCall): string {
  return call.toolName ?? call.uri ?? "unknown tool";
}

export function statusText({ status, durationMs }: RecentCall): string {
  return (statuses[status]?.text ?? status) + (durationMs ? ` · ${duration(durationMs)}` : "");
}

function cancelButton(call: RecentCall, key: string): Button | undefined {
  if (call.status !== "asking" && call.status !== "running") return undefined;
  const press = (): void => void send(key, { type: "cancelMcpCall", executionId: call.executionId });
  return { key, label: `Cancel ${nameOf(call)}`, text: "Cancel", press };
}

export function callItem(call: Call): TemplateResult {
  const key = callKey(call);
  const { glyph, tone } = statuses[call.status] ?? statuses.error;
  const facts = [call.agent, call.serverName, statusText(call)].filter(Boolean).join(" · ");
  const cancel = cancelButton(call, `${key} cancel`);
  const title = html`${icon(glyph, tone)}<span class="name">${nameOf(call)}</span><span class="aside one-line" title=${facts}>${facts}</span>`;
  return html`<li class="call" aria-label="Call ${nameOf(call)}">
    <div class="row">
      ${twisty({ key, label: `Details of the call to ${nameOf(call)}`, description: facts }, title)}
      ${cancel ? iconButton("debug-stop", cancel) : html`<span class="time muted">${timeOfDay(call.startedAt)}</span>`}
    </div>
    <div class="messages stack tight">${progress(call)}${errorAt(`${key} cancel`)}</div>
    ${isOpen(key) ? html`<div class="inset stack tight">${prose(call.details?.join("\n"), "muted small")}${excerpt("Arguments", call.arguments && argumentLines(call.arguments))}${output(call, key)}</div>` : nothing}
  </li>`;
}

/** A call as it is shown under the form that made it. */
export function callOutcome(call: RecentCall, key: string): TemplateResult {
  const { glyph, tone } = statuses[call.status];
  const cancel = cancelButton(call, `${key} cancel`);
  const showPrompt = (): void => void attempt(`${key} cancel`, request("runCommand", { command: "showPrompt" }));
  return html`<div class="stack tight" role="group" aria-label="Result" data-key="${key} result">
    <div class="choice">
      ${icon(glyph, tone)}<span role="status">${statusText(call)}</span>
      ${call.status === "asking" ? link({ key: `${key} prompt`, label: "Show the prompt", press: showPrompt }) : nothing}
      ${cancel ? link({ ...cancel, label: "Cancel this run" }) : nothing}
    </div>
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

function output(call: RecentCall, owner: string): TemplateResult {
  const key = `${owner} output`;
  const { outputFile: path, images = [], files = [] } = call;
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
      ${files.map((file, i) => link({ key: `${key} file ${i}`, label: `Open ${baseName(file)}`, press: () => void attempt(key, request("openFile", { path: file })) }))}
      ${path ? link({ key, label: "Open the whole output", press: () => void attempt(key, request("openFile", { path })) }) : nothing}
    </div>
    ${call.imagesDropped ? prose(`Its ${count(call.imagesDropped, "image")} made room for those of later calls.`, "muted small") : nothing}
    ${advice(call.appNote, "muted small")} ${errorAt(key)}`;
}
