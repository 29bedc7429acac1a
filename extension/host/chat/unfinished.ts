// VS Code stores a turn's metadata only when the turn ends. This keeps the calls of the turns that have
// not ended, so that after a reload the model is still told which of them ran.

import { createHash } from "node:crypto";
import type * as vscode from "vscode";
import type { TurnRecord } from "./transcript";

const STATE_KEY = "unfinishedTurns";
const KEPT_TURNS = 10;

/** The API gives a chat no id, so a turn is known by the user's messages up to and including its own. */
export class UnfinishedTurns {
  constructor(private readonly state: vscode.Memento) {}

  find(prompts: string[]): TurnRecord | undefined {
    return new Map(this.all).get(keyOf(prompts));
  }

  /** Without a record, it forgets the turn. */
  save(prompts: string[], record: TurnRecord | undefined): Thenable<void> {
    const key = keyOf(prompts);
    const others = this.all.filter(([other]) => other !== key);
    return this.state.update(STATE_KEY, record ? [...others, [key, record]].slice(-KEPT_TURNS) : others);
  }

  private get all(): [string, TurnRecord][] {
    return this.state.get(STATE_KEY, []);
  }
}

function keyOf(prompts: string[]): string {
  return createHash("sha256").update(JSON.stringify(prompts)).digest("hex");
}
