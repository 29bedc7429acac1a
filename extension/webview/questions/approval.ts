// May this one call be sent?

import { html, nothing, type TemplateResult } from "lit";
import { guard } from "lit/directives/guard.js";
import type { ApprovalAnswer, ApprovalQuestion } from "../../shared/protocol";
import { diff, notice, prose, textField } from "../common/controls";
import { asText } from "../common/loose";
import { count } from "../common/words";
import { heading, type Reply, type Turn } from "./turn";

const spanLabels = { task: "Allow for this task", always: "Always allow" };

export function approval(question: ApprovalQuestion, turn: Turn): TemplateResult {
  const reply = (label: string, answer: ApprovalAnswer): Reply => ({
    label,
    answer: () => ({ ...answer, feedback: asText(turn.draft.feedback).trim() || undefined }),
  });
  const change = (text: string): void => {
    turn.draft.feedback = text;
    turn.changed();
  };
  return html`${guard([question], () => call(question))}
    <footer class="stack">
      ${textField({ key: "feedback", label: "Feedback for the model", placeholder: "Feedback for the model (optional)", value: asText(turn.draft.feedback), change })}
      ${turn.buttons(
        [reply("Deny", { approved: false })],
        [
          { ...reply("Allow once", { approved: true }), primary: true },
          ...question.canRemember.map((remember) => reply(spanLabels[remember], { approved: true, remember })),
        ],
      )}
    </footer>`;
}

function call({ cause, serverName, toolName, uri, reason, details, formattedArguments }: ApprovalQuestion): TemplateResult {
  const title = cause === "creation" ? "Create this server?" : uri ? "Read this resource?" : "Run this tool?";
  return html`${heading("shield", title)}
    <dl>
      ${fact("Server", serverName)} ${fact("Tool", toolName)} ${fact("Resource", uri)}
    </dl>
    ${cause === "changed" || cause === "creation" ? notice("warning", prose(reason)) : prose(reason, "muted")}
    ${cause === "changed" ? block("What changed", details, diff) : block("Files and commands", details)}
    ${block("Arguments", formattedArguments)}`;
}

function fact(term: string, value: string | undefined): unknown {
  return value ? html`<dt>${term}</dt><dd><code>${value}</code></dd>` : nothing;
}

/** Nothing is cut or folded. The count tells how much lies below the edge of the window. */
function block(title: string, text: string | undefined, show = (whole: string): TemplateResult => html`<pre>${whole}</pre>`): unknown {
  if (!text) return nothing;
  return html`<section class="stack tight" aria-label=${title}>
    <h2>${title} <span class="muted">${count(text.trimEnd().split("\n").length, "line")}</span></h2>
    ${show(text)}
  </section>`;
}
