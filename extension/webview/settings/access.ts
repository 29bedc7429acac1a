// A server's Access tab: its rules, its sandbox and its secrets.

import { html, type TemplateResult } from "lit";
import type { McpServer, Overview } from "../../shared/protocol";
import { rules } from "./rules";

export function access(server: McpServer, _overview: Overview): TemplateResult {
  return html`<div class="form stack wide">${rules(server)}</div>`;
}
