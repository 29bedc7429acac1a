// Ways to show text. All of it stays text: none is read as markup.

import { html, nothing, type TemplateResult } from "lit";
import { guard } from "lit/directives/guard.js";
import { spellOut } from "./words";

export function icon(name: string, tone = ""): TemplateResult {
  return html`<span class="codicon codicon-${name} ${tone}" aria-hidden="true"></span>`;
}

/** Someone else's text, with its line breaks. */
export function prose(text: string | undefined, tone = ""): unknown {
  return text ? html`<p class="prose ${tone}">${text}</p>` : nothing;
}

/** Prose of the sidecar's, which puts commands in backticks. */
export function advice(text: string | undefined, tone = ""): unknown {
  const parts = text?.split(/`([^`\n]+)`/).map((part, i) => (i % 2 ? html`<code>${part}</code>` : part));
  return text ? html`<p class="prose ${tone}">${parts}</p>` : nothing;
}

export function errorText(message: string | undefined): unknown {
  return message ? html`<p class="prose error-text" role="alert">${message}</p>` : nothing;
}

export function notice(tone: "info" | "warning" | "error", content: unknown): TemplateResult {
  return html`<div class="notice" role="status">${icon(tone, tone)}<div class="stack">${content}</div></div>`;
}

const diffTones: Record<string, string> = { "+": "added", "-": "removed", "@": "muted" };

export function diff(unified: string): TemplateResult {
  const lines = unified.trimEnd().split("\n");
  return html`<pre class="diff">${lines.map((line) => html`<span class=${diffTones[line.charAt(0)] ?? ""}>${line}</span>`)}</pre>`;
}

/** What the sidecar puts after each line of a string, for hosts that have only plain text. */
const margin = "\n    │ ";
const stringLiteral = /("[^"\\]*(?:\\.[^"\\]*)*")/;

/** The sidecar's formatted arguments. A string of several lines is a framed block, which no line of it can leave. */
export function argumentLines(formatted: string): unknown {
  return guard([formatted], () => {
    const parts = formatted.replaceAll(margin, "").split(stringLiteral);
    return parts.map((part, i) => {
      const text = i % 2 ? decoded(part) : "";
      // A block ends its line, and so does the comma after it.
      if (!text.includes("\n")) return i % 2 === 0 && decoded(parts[i - 1]).includes("\n") ? part.replace(/^,?\n/, "") : part;
      return html`<span class="lines">${spellOut(text)}${"\n"}</span>`;
    });
  });
}

/** Arguments that are still being written need not be JSON. */
function decoded(literal = ""): string {
  try {
    return literal.includes("\\") ? (JSON.parse(literal) as string) : "";
  } catch {
    return "";
  }
}
