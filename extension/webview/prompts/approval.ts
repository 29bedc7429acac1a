// May this one call be sent?

import { html, nothing, type TemplateResult } from "lit";
import { guard } from "lit/directives/guard.js";
import type { ApprovalAnswer, ApprovalPrompt } from "../../shared/protocol";
import { textArea, labelledCheckbox } from "../common/controls";
import { argumentLines, diff, notice, prose } from "../common/texts";
import { count, spellOut } from "../common/words";
import { heading, replies, type Reply } from "./replies";
import { remember, type Turn } from "./state";

const spanLabels = { script: "Allow for this script", task: "Allow for this task", always: "Always allow" };
/** A gateway cannot tell one chat of its agent from the next. */
const untilDisconnected = "Allow until this agent disconnects";

export function approval(request: ApprovalPrompt, turn: Turn): TemplateResult {
  const reply = (label: string, answer: ApprovalAnswer): Reply => ({
    label,
    answer: () => ({ ...answer, feedback: turn.entered.feedback?.trim() || undefined, confine: turn.entered.confine }),
  });
  const { canRemember: spans, grants = [] } = request;
  const forSpan = (span: (typeof spans)[number]): Reply => reply(span === "task" && request.agent ? untilDisconnected : spanLabels[span], { approved: true, remember: span });
  const change = (feedback: string): void => remember(turn, { feedback });
  return html`${guard([request], () => call(request))}
    <footer class="stack">
      ${confinement(request.confinement, turn)}
      ${textArea({ key: "feedback", label: "Feedback for the model", placeholder: "Feedback for the model (optional)", value: turn.entered.feedback ?? "", change })}
      ${replies(
        turn,
        [reply("Deny", { approved: false })],
        [
          { ...reply("Allow once", { approved: true }), primary: true },
          ...spans.filter((span) => span !== "always").map(forSpan),
          ...grants.map(({ id, label, rule }) => ({ ...reply(label, { approved: true, grant: id }), title: `Adds the rule ${rule}` })),
          ...spans.filter((span) => span === "always").map(forSpan),
        ],
      )}
    </footer>`;
}

function confinement(offer: string | undefined, turn: Turn): unknown {
  const label = "Run it in a sandbox";
  const change = (confine: boolean): void => remember(turn, { confine });
  return offer ? labelledCheckbox({ key: "confine", label, value: turn.entered.confine ?? false, change }, html`${label}${prose(offer, "muted")}`) : nothing;
}

function call({ cause, serverName, toolName, description, uri, reason, details, formattedArguments, script, agent, agentFolder, rule }: ApprovalPrompt): TemplateResult {
  const deed = uri ? "Read this resource" : "Run this tool";
  const title = cause === "creation" ? "Create this server?" : script ? `${deed} for a script?` : `${deed}?`;
  const args = cause === "creation" ? undefined : formattedArguments; // they would repeat each file
  return html`${heading("shield", title)}
    <dl>
      ${fact("Asked by", agent)} ${fact("Working in", agentFolder)} ${fact("Server", serverName)} ${fact("Tool", toolName)} ${fact("Resource", uri)}
      ${fact("Rule", rule)}
    </dl>
    ${description ? html`<p class="prose muted description" tabindex="0" aria-label="What the server says of the tool">${spellOut(description)}</p>` : nothing}
    ${["changed", "creation", "rule", "masked"].includes(cause) ? notice("warning", prose(reason)) : prose(reason, "muted")}
    ${cause === "changed" ? block("What changed", details, diff) : block("Files and commands", details)}
    ${block("Arguments", args, (text) => html`<pre>${argumentLines(text)}</pre>`)} ${block("Script", script)}`;
}

function fact(term: string, value: string | undefined): unknown {
  return value ? html`<dt>${term}</dt><dd><code>${spellOut(value)}</code></dd>` : nothing;
}

/** Nothing is cut or folded. The count tells how much lies below the edge of the window. */
function block(title: string, text: string | undefined, show = (whole: string): TemplateResult => html`<pre>${whole}</pre>`): unknown {
  if (!text) return nothing;
  return html`<section class="stack tight" aria-label=${title}>
    <h2>${title} <span class="muted">${count(text.trimEnd().split("\n").length, "line")}</span></h2>
    ${show(text)}
  </section>`;
}
