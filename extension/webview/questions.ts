// The question panel: shows the first question of the host's queue and sends one answer to it.

import "./questions.css";
import { html, nothing } from "lit";
import { keyed } from "lit/directives/keyed.js";
import type { Question, ToQuestionPanel } from "../shared/messages";
import { control, mount, redraw } from "./common/page";
import { approval } from "./questions/approval";
import { consent } from "./questions/consent";
import { elicitation } from "./questions/elicitation";
import { post, Turn } from "./questions/turn";

let shown: { current: Question; waiting: number; turn: Turn } | undefined;

function body(current: Question, turn: Turn): unknown {
  switch (current.kind) {
    case "approval":
      return approval(current.question, turn);
    case "consent":
      return consent(current.question, turn);
    case "elicitation":
      return elicitation(current.question, turn);
    case "secret":
      return nothing;
  }
}

mount(() => {
  if (!shown) return nothing;
  const { current, waiting, turn } = shown;
  return keyed(
    current.id,
    html`<main>
      <p class="queue muted" role="status">${waiting > 0 ? `${waiting} more waiting` : ""}</p>
      ${body(current, turn)}
    </main>`,
  );
});

window.addEventListener("message", ({ data }: MessageEvent<ToQuestionPanel | undefined>) => {
  if (data?.type !== "question") return;
  if (shown?.current.id === data.current.id) {
    shown.waiting = data.waiting;
    redraw();
    return;
  }
  shown?.turn.end();
  shown = { ...data, turn: new Turn(data.current.id) };
  redraw(() => {
    window.scrollTo(0, 0);
    // The heading takes any key that was meant for something else.
    if (document.hasFocus()) control("heading")?.focus();
    shown?.turn.arm();
  });
});

document.addEventListener("visibilitychange", () => shown?.turn.arm());

post({ type: "ready" });
