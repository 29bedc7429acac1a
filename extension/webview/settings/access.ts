// A server's Access tab: its rules, its sandbox and its secrets.

import { html, nothing, type TemplateResult } from "lit";
import type { McpServer, Overview } from "../../shared/protocol";
import { rules } from "./rules";
import { sandbox } from "./sandbox";
import { secrets } from "./secrets";

export function access(server: McpServer, overview: Overview): TemplateResult {
  return html`<div class="form stack wide">
    ${rules(server, overview)} ${server.local ? sandbox(server) : nothing} ${server.secrets ? secrets(server.secrets) : nothing}
  </div>`;
}
