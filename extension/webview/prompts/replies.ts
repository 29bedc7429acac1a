// The buttons that answer a prompt, and the rules that keep it from being answered by accident.

import { html, type TemplateResult } from "lit";
import type { FromPromptPanel } from "../../shared/messages";
import { button } from "../common/controls";
import { editor } from "../common/editor";
import { icon } from "../common/texts";
import { page, type Turn } from "./state";

/** Longer than a double click, and than it takes to stop typing when a panel appears. */
const armingDelayMs = 700;

export interface Reply {
  label: string;
  title?: string;
  primary?: boolean;
  /** Returns nothing while the answer is not ready to send. */
  answer: () => Extract<FromPromptPanel, { type: "answer" }>["answer"] | undefined;
}

export function post(message: FromPromptPanel): void {
  editor.postMessage(message);
}

/** Takes no answer until the prompt has been visible for a moment. */
export function arm(turn: Turn | undefined): void {
  if (!turn || turn.phase === "answered") return;
  const enter = (phase: Turn["phase"]): void => {
    turn.phase = phase;
    page.update();
  };
  clearTimeout(turn.armingTimer);
  enter("arming");
  if (!document.hidden) turn.armingTimer = setTimeout(() => enter("open"), armingDelayMs);
}

export function reply(turn: Turn, { answer }: Reply): void {
  const given = turn === page.state.turn && turn.phase === "open" && answer();
  if (!given) return;
  turn.phase = "answered";
  editor.setState(undefined);
  post({ type: "answer", id: turn.current.id, answer: given });
  page.update();
}

/** Refusals come first, so that Tab reaches them first. */
export function replies(turn: Turn, refusals: Reply[], approvals: Reply[]): TemplateResult {
  const replyButton = (one: Reply): TemplateResult =>
    button({ ...one, key: `reply ${one.label}`, secondary: !one.primary, disabled: turn.phase !== "open", press: () => reply(turn, one) });
  const guardKeys = (event: KeyboardEvent): void => {
    if (event.key !== "Enter" && !(event.key === " " && event.repeat)) return;
    event.preventDefault();
    event.stopPropagation();
    turn.hint = "Press Space to confirm.";
    page.update();
  };
  return html`<div class="buttons">
    ${refusals.map(replyButton)}
    <span class="approvals" @keydown=${{ capture: true, handleEvent: guardKeys }}>${approvals.map(replyButton)}</span>
    <span class="muted" role="status">${turn.hint}</span>
  </div>`;
}

export function heading(iconName: string, title: unknown): TemplateResult {
  return html`<h1 data-key="heading" tabindex="-1">${icon(iconName)}<span>${title}</span></h1>`;
}
