// The questions that wait for the user, oldest first. It knows nothing of how they are shown.

import { Emitter, type CancellationToken } from "vscode-jsonrpc/node";
import type { Question, Questions } from "../../shared/messages";

type Answer = Questions[keyof Questions]["answer"];

const refusals: { [Kind in keyof Questions]: Questions[Kind]["answer"] } = {
  approval: { approved: false },
  consent: { approved: false },
  elicitation: { action: "cancel" },
  secret: {},
};

export class QuestionQueue {
  private readonly waiting = new Map<number, { question: Question; settle(answer: Answer): void }>();
  private readonly changed = new Emitter<void>();
  private lastId = 0;

  readonly onDidChange = this.changed.event;

  get current(): Question | undefined {
    const [first] = this.waiting.values();
    return first?.question;
  }

  get length(): number {
    return this.waiting.size;
  }

  /** A question that is withdrawn leaves the queue as refused. */
  ask<Kind extends keyof Questions>(kind: Kind, question: Questions[Kind]["question"], token: CancellationToken): Promise<Questions[Kind]["answer"]> {
    if (token.isCancellationRequested) return Promise.resolve(refusals[kind]);
    return new Promise((resolve) => {
      const id = ++this.lastId;
      const withdrawal = token.onCancellationRequested(() => this.answer(id, refusals[kind]));
      this.waiting.set(id, {
        question: { id, kind, question } as Question,
        settle(answer) {
          withdrawal.dispose();
          resolve(answer);
        },
      });
      this.changed.fire();
    });
  }

  /** An answer that comes after its question has left counts for nothing. */
  answer(id: number, answer: Answer): void {
    this.waiting.get(id)?.settle(answer);
    if (this.waiting.delete(id)) this.changed.fire();
  }

  refuseAll(): void {
    this.waiting.forEach((entry) => entry.settle(refusals[entry.question.kind]));
    this.waiting.clear();
    this.changed.fire();
  }
}
