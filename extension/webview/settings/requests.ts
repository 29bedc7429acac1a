// Requests to the host, each tracked under the key of the control that made it.

import { html, nothing } from "lit";
import type { ViewRequests } from "../../shared/messages";
import type { ViewMessage } from "../../shared/protocol";
import { iconButton, type Input } from "../common/controls";
import { editor } from "../common/editor";
import { errorText } from "../common/texts";
import { page, state, type Reply } from "./state";

type Method = keyof ViewRequests;

const { awaited, busy, errors, unsaved } = state;

export function request<M extends Method>(method: M, params: ViewRequests[M]["params"]): Promise<ViewRequests[M]["result"]> {
  return new Promise((resolve, reject) => {
    const id = ++state.lastRequestId;
    awaited.set(id, ({ result, error }) => {
      if (error === undefined) resolve(result as ViewRequests[M]["result"]);
      else reject(new Error(error));
    });
    editor.postMessage({ id, method, params });
  });
}

export function settle(reply: Reply): void {
  awaited.get(reply.id)?.(reply);
  awaited.delete(reply.id);
}

/** Reports whether the work succeeded. If not, `errorAt(key)` says why until it is dismissed or tried again. */
export async function attempt(key: string, work: Promise<unknown>): Promise<boolean> {
  errors.delete(key);
  busy.add(key);
  page.update();
  try {
    await work;
    return true;
  } catch (error) {
    errors.set(key, (error as Error).message);
    return false;
  } finally {
    busy.delete(key);
    page.update();
  }
}

export function send(key: string, message: ViewMessage): Promise<boolean> {
  return attempt(key, request("webview/message", message));
}

export function isBusy(key: string): boolean {
  return busy.has(key);
}

export function errorOf(key: string): string | undefined {
  return errors.get(key);
}

export function errorAt(key: string): unknown {
  if (!errors.has(key)) return nothing;
  return html`<div class="refusal">
    ${errorText(errors.get(key))}${iconButton("close", { key: `${key} dismiss`, label: "Dismiss error", press: () => dismissError(key) })}
  </div>`;
}

export function dismissError(key: string): void {
  errors.delete(key);
  page.update();
}

/** Drops the errors that name a file, once it is fixed. */
export function forgetErrorsAbout(path: string): void {
  for (const [key, message] of errors) {
    if (message.includes(path)) errors.delete(key);
  }
}

/** A control for a saved value. It shows the user's choice at once, and goes back if that is not saved. */
export function saved<Value>(key: string, label: string, actual: Value, message: (value: Value) => ViewMessage): Input<Value> {
  const choice = unsaved.get(key);
  return { key, label, value: choice ? (choice.value as Value) : actual, change: (value) => void save(key, value, message(value)) };
}

/** The sidecar posts the outcome before it replies, so by then the actual value is the one to show. */
async function save(key: string, value: unknown, message: ViewMessage): Promise<void> {
  const choice = { value };
  unsaved.set(key, choice);
  await send(key, message);
  if (unsaved.get(key) === choice) unsaved.delete(key);
}
