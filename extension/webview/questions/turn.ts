// One question's time on screen, and the rules that keep it from being answered by accident.

import { html, type TemplateResult } from "lit";
import type { FromQuestionPanel } from "../../shared/messages";
import { button, icon } from "../common/controls";
import { editor } from "../common/editor";
import { asRecord } from "../common/loose";
import { redraw } from "../common/page";
import type { Draft } from "../form/values";

/** Longer than a double click, and than it takes to stop typing when a panel appears. */
const armingDelayMs = 700;

type Answer = Extract<FromQuestionPanel, { type: "answer" }>["answer"];

export interface Reply {
  label: string;
  primary?: boolean;
  /** Returns nothing while the answer is not ready to send. */
  answer: () => Answer | undefined;
}

export function post(message: FromQuestionPanel): void {
  editor.postMessage(message);
}

export class Turn {
  /** What has been typed so far. It survives a reload of the panel. */
  readonly draft: Draft;
  private armed = false;
  private over = false;
  private hint = "";
  private timer?: number;

  constructor(private readonly id: number) {
    const saved = asRecord(editor.getState());
    this.draft = saved.id === id ? (saved.draft as Draft) : {};
  }

  readonly changed = (): void => {
    editor.setState({ id: this.id, draft: this.draft });
    redraw();
  };

  /** Takes no answer until the question has been visible for a moment. */
  arm(): void {
    this.armed = false;
    clearTimeout(this.timer);
    if (document.hidden) return;
    redraw();
    this.timer = setTimeout(() => {
      this.armed = true;
      redraw();
    }, armingDelayMs);
  }

  end(): void {
    this.over = true;
  }

  /** Refusals come first, so that Tab reaches them first. */
  buttons(refusals: Reply[], approvals: Reply[]): TemplateResult {
    const guardKeys = { capture: true, handleEvent: (event: KeyboardEvent) => this.guardKeys(event) };
    return html`<div class="buttons">
      ${refusals.map((reply) => this.button(reply))}
      <span class="approvals" @keydown=${guardKeys}>${approvals.map((reply) => this.button(reply))}</span>
      <span class="muted" role="status">${this.hint}</span>
    </div>`;
  }

  private guardKeys(event: KeyboardEvent): void {
    if (event.key !== "Enter" && !(event.key === " " && event.repeat)) return;
    event.preventDefault();
    event.stopPropagation();
    this.hint = "Press Space to confirm.";
    redraw();
  }

  private button({ label, primary, answer }: Reply): TemplateResult {
    const press = (event: MouseEvent): void => {
      // A burst of clicks began before this question could be read.
      if (!this.armed || this.over || event.detail > 1) return;
      const given = answer();
      if (!given) return;
      this.end();
      editor.setState(undefined);
      post({ type: "answer", id: this.id, answer: given });
      redraw();
    };
    return button({ key: `reply ${label}`, label, secondary: !primary, disabled: !this.armed || this.over, press });
  }
}

export function heading(iconName: string, title: unknown): TemplateResult {
  return html`<h1 data-key="heading" tabindex="-1">${icon(iconName)}<span>${title}</span></h1>`;
}
