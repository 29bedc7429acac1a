// The question panel: shows the first question of the host's queue and sends one answer to it.

import "./questions.css";
import { html, nothing } from "lit";
import { keyed } from "lit/directives/keyed.js";
import type { ToQuestionPanel } from "../shared/messages";
import { control } from "./common/page";
import { approval } from "./questions/approval";
import { consent } from "./questions/consent";
import { elicitation } from "./questions/elicitation";
import { arm, post } from "./questions/replies";
import { secret } from "./questions/secret";
import { newTurn, page, type Turn } from "./questions/state";

function question(turn: Turn): unknown {
  const { current } = turn;
  switch (current.kind) {
    case "approval":
      return approval(current.question, turn);
    case "consent":
      return consent(current.question, turn);
    case "elicitation":
      return elicitation(current.question, turn);
    case "secret":
      return secret(current.question, turn);
  }
}

function view(): unknown {
  const { turn, waiting } = page.state;
  if (!turn) return nothing;
  return keyed(
    turn,
    html`<main>
      <p class="queue muted" role="status">${waiting > 0 ? `${waiting} more waiting` : ""}</p>
      ${question(turn)}
    </main>`,
  );
}

function receive({ current, waiting }: ToQuestionPanel): void {
  page.update({ waiting });
  if (page.state.turn?.current.id === current.id) return;
  page.update({ turn: newTurn(current) });
  page.afterDraw(() => {
    window.scrollTo(0, 0);
    // The heading takes any key that was meant for something else.
    if (document.hasFocus()) control("heading")?.focus();
    arm(page.state.turn);
  });
}

window.addEventListener("message", ({ data }: MessageEvent<ToQuestionPanel | undefined>) => data?.type === "question" && receive(data));
document.addEventListener("visibilitychange", () => arm(page.state.turn));

page.mount(view);
post({ type: "ready" });
