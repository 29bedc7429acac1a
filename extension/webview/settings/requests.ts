// Requests to the host, each tracked under the key of the control that made it.

import { html, nothing } from "lit";
import type { Route, ViewRequests } from "../../shared/messages";
import type { ViewMessage } from "../../shared/protocol";
import { iconButton, type Input } from "../common/controls";
import { editor } from "../common/editor";
import { fold } from "../common/fold";
import { errorText } from "../common/texts";
import { isOpen, setOpen } from "./place";
import { page, state, type Reply } from "./state";

type Method = keyof ViewRequests;

const { awaited, busy, errors, unsaved } = state;

export function request<M extends Method>(method: M, params: ViewRequests[M]["params"], signal?: AbortSignal): Promise<ViewRequests[M]["result"]> {
  return new Promise((resolve, reject) => {
    const id = ++state.lastRequestId;
    awaited.set(id, ({ result, error }) => {
      if (error === undefined) resolve(result as ViewRequests[M]["result"]);
      else reject(new Error(error));
    });
    editor.postMessage({ id, method, params });
    signal?.addEventListener("abort", () => void request("cancel", { id }));
  });
}

export function openPage(route: Route): void {
  void request("openPage", route);
}

export function settle(reply: Reply): void {
  awaited.get(reply.id)?.(reply);
  awaited.delete(reply.id);
}

/** Reports whether the work succeeded. If not, `errorAt(key)` says why until it is dismissed or tried again. */
export async function attempt(key: string, work: Promise<unknown>): Promise<boolean> {
  errors.delete(key);
  busy.set(key, work);
  page.update();
  try {
    await work;
    return true;
  } catch (error) {
    // An abandoned attempt may end after the one that replaced it, and must not hide that one's outcome.
    if (busy.get(key) === work) errors.set(key, (error as Error).message);
    return false;
  } finally {
    if (busy.get(key) === work) busy.delete(key);
    page.update();
  }
}

/** Sends the messages in turn, until one fails. */
export function send(key: string, ...messages: ViewMessage[]): Promise<boolean> {
  const sendAll = async (): Promise<void> => {
    for (const message of messages) await request("webview/message", message);
  };
  return attempt(key, sendAll());
}

export function isBusy(key: string): boolean {
  return busy.has(key);
}

export function errorOf(key: string): string | undefined {
  return errors.get(key);
}

export function errorAt(key: string): unknown {
  if (!errors.has(key)) return nothing;
  return html`<div class="failure">
    ${fold({ key: `${key} error`, value: isOpen(`${key} error`), change: (open) => setOpen(`${key} error`, open) }, errors.get(key), 240, errorText)}
    ${iconButton("close", { key: `${key} dismiss`, label: "Dismiss error", press: () => dismissError(key) })}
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
export function saved<Value>(key: string, label: string, actual: Value, messages: (value: Value) => ViewMessage[]): Input<Value> {
  const choice = unsaved.get(key);
  return { key, label, value: choice ? (choice.value as Value) : actual, change: (value) => void save(key, value, messages(value)) };
}

/** The sidecar posts the outcome before it replies, so by then the actual value is the one to show. */
async function save(key: string, value: unknown, messages: ViewMessage[]): Promise<void> {
  const choice = { value };
  unsaved.set(key, choice);
  await send(key, ...messages);
  if (unsaved.get(key) === choice) unsaved.delete(key);
}
