// A server's live log. It is fetched when it is shown, and then follows the host's reports.

import { html, type TemplateResult } from "lit";
import { repeat } from "lit/directives/repeat.js";
import type { LogEntry, Logged, McpServer } from "../../shared/protocol";
import { control, whenShown } from "../common/page";
import { timeOfDay } from "../common/words";
import { attempt, errorAt, request } from "./requests";
import { keyOf, page, refOf, state } from "./state";

const keptLines = 500;
const { logs } = state;

export function appendLog(logged: Logged): void {
  const key = keyOf(logged, "lines");
  const lines = logs.get(key);
  if (!lines || !control(key)) return;
  if (lines.push(logged.entry) > keptLines) lines.shift();
  page.update();
}

async function load(server: McpServer, key: string): Promise<void> {
  const early: LogEntry[] = [];
  logs.set(key, early);
  const { entries } = await request("servers/log", refOf(server));
  // Lines that came during the request may or may not be in its answer.
  const known = new Set(entries.map((entry) => `${entry.timestamp} ${entry.message}`));
  logs.set(key, [...entries, ...early.filter((entry) => !known.has(`${entry.timestamp} ${entry.message}`))]);
}

export function log(server: McpServer): TemplateResult {
  const key = keyOf(refOf(server), "lines");
  const lines = logs.get(key) ?? [];
  return html`<div class="form wide">
    ${whenShown([state.sidecarStarts], () => void attempt(key, load(server, key)))}
    <div class="log scrolls" role="log" aria-live="off" aria-label="Log lines of ${server.name}" tabindex="0" data-key=${key}>
      <div>${lines.length === 0 ? html`<span class="muted">Nothing has been logged.</span>` : repeat(lines, (entry) => entry, line)}</div>
    </div>
    ${errorAt(key)}
  </div>`;
}

function line({ timestamp, level, message }: LogEntry): TemplateResult {
  return html`<p class="prose level-${level}"><span class="muted">${timeOfDay(timestamp)}</span> ${message}</p>`;
}
