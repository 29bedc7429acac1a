// Long text shows its start, and a link to the rest.

import { html, nothing } from "lit";
import { link, type Input } from "./controls";

const foldedLines = 3;

export function fold({ key, value: open, change }: Omit<Input<boolean>, "label">, text: string | undefined, limit: number, show: (text: string) => unknown): unknown {
  if (!text) return nothing;
  const start = text.slice(0, limit).split("\n", foldedLines).join("\n");
  // The link would take more room than a few hidden words.
  if (text.trimEnd().length <= start.length + 20) return show(text);
  const toggle = link({ key: `${key} fold`, label: open ? "Show less" : "Show more", press: () => change(!open) });
  return html`<div class="fold">${show(open ? text : `${start.trimEnd()}…`)} ${toggle}</div>`;
}
