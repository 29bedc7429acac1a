// A tool's one control: allow, ask or off. It shows what a call would do, and says so when something else decides that.

import { html, nothing, type TemplateResult } from "lit";
import type { McpServer, McpTool, ViewMessage } from "../../shared/protocol";
import { link, segments } from "../common/controls";
import { openPage, saved } from "./requests";
import { keyOf, refOf, state } from "./state";

type Access = "allow" | "ask" | "off";

interface Status {
  access: Access;
  /** The choices that would have no effect. */
  locked?: Access[];
  note?: string;
}

function statusOf({ enabledForPrompt, alwaysAllow, ruled, unasked }: McpTool): Status {
  if (ruled === "deny") return { access: "off", locked: ["allow", "ask"], note: "A rule denies every call." };
  if (!enabledForPrompt) return { access: "off" };
  if (ruled === "ask") return { access: "ask", locked: ["allow"], note: "A rule makes every call ask." };
  if (ruled === "allow") return { access: "allow", locked: ["ask"], note: "A rule allows every call." };
  if (unasked && !alwaysAllow) return { access: "allow", locked: ["ask"], note: "The entry allows every read-only tool." };
  return { access: alwaysAllow ? "allow" : "ask", note: ruled === "depends" ? "Rules decide some calls." : undefined };
}

export function accessControl(server: McpServer, tool: McpTool): TemplateResult {
  const ref = { ...refOf(server), toolName: tool.name };
  const { access, locked = [] } = statusOf(tool);
  // The list is edited first, so that a tool which is switched on to ask is not allowed for a moment.
  const messages = (next: Access): ViewMessage[] => [
    ...(next === "off" ? [] : [{ type: "toggleToolAlwaysAllow", ...ref, alwaysAllow: next === "allow" } as const]),
    ...(next === "off" || access === "off" ? [{ type: "toggleToolEnabledForPrompt", ...ref, isEnabled: next !== "off" } as const] : []),
  ];
  const option = (value: Access, title: string, help: string) => ({ value, title, help, disabled: locked.includes(value) });
  return segments(saved(accessKey(server, tool), `Access to ${tool.name}`, access, messages), [
    option("allow", "Allow", "Calls run without approval"),
    option("ask", "Ask", "Each call needs your approval"),
    option("off", "Off", "Agents do not get this tool"),
  ]);
}

export function accessKey(server: McpServer, tool: McpTool): string {
  return keyOf(refOf(server), "access", tool.name);
}

export function isOff(tool: McpTool): boolean {
  return statusOf(tool).access === "off";
}

export function accessNote(server: McpServer, tool: McpTool): unknown {
  const { access, note } = statusOf(tool);
  const key = `${accessKey(server, tool)} note`;
  if (access === "allow" && !(state.settings?.autoApprovalEnabled && state.settings.alwaysAllowMcp)) {
    const settings = link({ key, label: "Open settings", press: () => openPage({ page: "settings" }) });
    return html`<p class="muted small">It asks for now, because auto-approval is off. ${settings}</p>`;
  }
  const showRules = (): void => openPage({ page: "server", server: refOf(server), tab: "access" });
  const rules = tool.ruled ? link({ key, label: `Show the rules for ${tool.name}`, text: "Show rules", press: showRules }) : nothing;
  return note ? html`<p class="muted small">${note} ${rules}</p>` : nothing;
}
