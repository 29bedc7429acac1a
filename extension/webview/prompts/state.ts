// The prompt panel's one state.

import type { Prompt } from "../../shared/messages";
import { editor } from "../common/editor";
import { Page } from "../common/page";
import type { Draft } from "../form/form";

/** What has been entered so far. It survives a reload of the panel. */
export interface Entered {
  feedback?: string;
  confine?: boolean;
  form?: Draft;
}

/** One prompt's time on screen. */
export interface Turn {
  current: Prompt;
  entered: Entered;
  /** It is never saved. */
  secret: string;
  phase: "arming" | "open" | "answered";
  armingTimer?: number;
  hint: string;
}

export const page = new Page<{ turn?: Turn; waiting: number }>({ waiting: 0 });

export function newTurn(current: Prompt): Turn {
  const saved = editor.getState() as { id?: number; entered?: Entered } | undefined;
  return { current, entered: (saved?.id === current.id && saved.entered) || {}, secret: "", phase: "arming", hint: "" };
}

export function remember(turn: Turn, changes?: Entered): void {
  editor.setState({ id: turn.current.id, entered: Object.assign(turn.entered, changes) });
  page.update();
}
