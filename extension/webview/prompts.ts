// The prompt panel: shows the first prompt of the host's queue and sends one answer to it.

import "./prompts.css";
import { html, nothing } from "lit";
import { keyed } from "lit/directives/keyed.js";
import type { ToPromptPanel } from "../shared/messages";
import { control } from "./common/page";
import { approval } from "./prompts/approval";
import { consent } from "./prompts/consent";
import { elicitation } from "./prompts/elicitation";
import { arm, post } from "./prompts/replies";
import { secret } from "./prompts/secret";
import { newTurn, page, type Turn } from "./prompts/state";

function body(turn: Turn): unknown {
  const { current } = turn;
  switch (current.kind) {
    case "approval":
      return approval(current.request, turn);
    case "consent":
      return consent(current.request, turn);
    case "elicitation":
      return elicitation(current.request, turn);
    case "secret":
      return secret(current.request, turn);
  }
}

function view(): unknown {
  const { turn, waiting } = page.state;
  if (!turn) return nothing;
  return keyed(
    turn,
    html`<main>
      <p class="queue muted" role="status">${waiting > 0 ? `${waiting} more waiting` : ""}</p>
      ${body(turn)}
    </main>`,
  );
}

function receive({ current, waiting }: ToPromptPanel): void {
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

window.addEventListener("message", ({ data }: MessageEvent<ToPromptPanel | undefined>) => data?.type === "prompt" && receive(data));
document.addEventListener("visibilitychange", () => arm(page.state.turn));

page.mount(view);
post({ type: "ready" });
