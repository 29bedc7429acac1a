// A server's live log. It is fetched when first shown, and then follows the host's reports.

import { html, type TemplateResult } from "lit";
import { repeat } from "lit/directives/repeat.js";
import type { LogEntry, Logged, McpServer } from "../../shared/protocol";
import { control } from "../common/page";
import { timeOfDay } from "../common/words";
import { keyOf, refOf } from "./model";
import { attempt, errorAt, request } from "./requests";

const keptLines = 500;
const logs = new Map<string, LogEntry[]>();

export function forgetLogs(): void {
  logs.clear();
}

/** Reports whether the line is on show. */
export function appendLog(logged: Logged): boolean {
  const key = keyOf(logged, "lines");
  const lines = logs.get(key);
  if (!lines) return false;
  if (lines.push(logged.entry) > keptLines) lines.shift();
  return control(key) !== null;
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
  if (!logs.has(key)) void attempt(key, load(server, key));
  const lines = logs.get(key) ?? [];
  return html`<div class="inset">
    <div class="log scrolls" role="log" aria-live="off" aria-label="Log lines of ${server.name}" tabindex="0" data-key=${key}>
      <div>${lines.length === 0 ? html`<span class="muted">Nothing has been logged.</span>` : repeat(lines, (entry) => entry, line)}</div>
    </div>
    ${errorAt(key)}
  </div>`;
}

function line({ timestamp, level, message }: LogEntry): TemplateResult {
  return html`<p class="prose level-${level}"><span class="muted">${timeOfDay(timestamp)}</span> ${message}</p>`;
}
