// Requests to the host, each tracked under the key of the control that made it.

import type { ToView, ViewRequests } from "../../shared/messages";
import type { ViewMessage } from "../../shared/protocol";
import { fault, type Input } from "../common/controls";
import { editor } from "../common/editor";
import { redraw } from "../common/page";

type Reply = Extract<ToView, { type: "reply" }>;
type Method = keyof ViewRequests;

/** The post that confirms a change can come just after the reply to it. */
const confirmationMs = 1000;

let lastId = 0;
const awaited = new Map<number, (reply: Reply) => void>();
const busy = new Set<string>();
const errors = new Map<string, string>();
const wishes = new Map<string, { value: unknown; granted: boolean }>();

export function request<M extends Method>(method: M, params: ViewRequests[M]["params"]): Promise<ViewRequests[M]["result"]> {
  return new Promise((resolve, reject) => {
    awaited.set(++lastId, ({ result, error }) => {
      if (error === undefined) resolve(result as ViewRequests[M]["result"]);
      else reject(new Error(error));
    });
    editor.postMessage({ id: lastId, method, params });
  });
}

export function settle(reply: Reply): void {
  awaited.get(reply.id)?.(reply);
  awaited.delete(reply.id);
}

/** Reports whether the work succeeded. If not, `errorAt(key)` says why until the next attempt. */
export async function attempt(key: string, work: Promise<unknown>): Promise<boolean> {
  errors.delete(key);
  busy.add(key);
  redraw();
  try {
    await work;
    return true;
  } catch (error) {
    errors.set(key, (error as Error).message);
    return false;
  } finally {
    busy.delete(key);
    redraw();
  }
}

export function send(key: string, message: ViewMessage): Promise<boolean> {
  return attempt(key, request("webview/message", message));
}

export function isBusy(key: string): boolean {
  return busy.has(key);
}

export function hasFailed(key: string): boolean {
  return errors.has(key);
}

export function errorAt(key: string): unknown {
  return fault(errors.get(key));
}

export function dismissError(key: string): void {
  errors.delete(key);
}

/** A control for a saved value. It shows the user's choice at once, and goes back if that is not saved. */
export function saved<Value>(key: string, label: string, actual: Value, message: (value: Value) => ViewMessage): Input<Value> {
  const wish = wishes.get(key);
  if (wish?.granted && wish.value === actual) wishes.delete(key);
  return { key, label, value: wish ? (wish.value as Value) : actual, change: (value) => void save(key, value, message(value)) };
}

async function save(key: string, value: unknown, message: ViewMessage): Promise<void> {
  const wish = { value, granted: false };
  const drop = (): void => {
    if (wishes.get(key) !== wish) return;
    wishes.delete(key);
    redraw();
  };
  wishes.set(key, wish);
  wish.granted = await send(key, message);
  if (wish.granted) setTimeout(drop, confirmationMs);
  else drop();
}
