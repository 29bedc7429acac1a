// The user's place in the view. VS Code reloads a view each time it is shown, so all of it is saved.

import { editor } from "../common/editor";
import { control, focusedKey, redraw } from "../common/page";
import type { Draft } from "../form/values";

interface Memory {
  filter: string;
  /** The sections that the user has opened or closed. */
  open: Record<string, boolean>;
  /** How many items of a long list are shown. */
  shown: Record<string, number>;
  drafts: Map<string, Draft>;
  scroll: number;
  focus?: string;
}

type Saved = Partial<Omit<Memory, "drafts"> & { drafts: [string, Draft][] }>;

const saved = (editor.getState() ?? {}) as Saved;

export const memory: Memory = { filter: "", open: {}, shown: {}, scroll: 0, ...saved, drafts: new Map(saved.drafts) };

function save(): void {
  editor.setState({ ...memory, drafts: [...memory.drafts] } satisfies Saved);
}

/** To be called after each change of the memory that shows. */
export function changed(): void {
  save();
  redraw();
}

export function isOpen(key: string, byDefault = false): boolean {
  return memory.open[key] ?? byDefault;
}

export function setOpen(key: string, open: boolean): void {
  memory.open[key] = open;
  changed();
}

export function draftOf(key: string): Draft {
  const draft = memory.drafts.get(key) ?? {};
  memory.drafts.set(key, draft);
  return draft;
}

/** What was typed may be private, so it is kept no longer than its form. */
export function discardDraft(key: string): void {
  memory.drafts.delete(key);
  changed();
}

/** Ties a text control to one entry of a draft. */
export function bind(draft: Draft, slot: string): { value: string; change: (value: string) => void } {
  return {
    value: String(draft[slot] ?? ""),
    change(value) {
      draft[slot] = value;
      changed();
    },
  };
}

let restored = false;

/** Goes back to the saved place once there is a page to find it in, and from then on keeps it. */
export function restorePlace(): void {
  if (restored) return;
  restored = true;
  window.scrollTo(0, memory.scroll);
  const refocus = (): void => {
    if (memory.focus && document.activeElement === document.body) control(memory.focus)?.focus({ preventScroll: true });
  };
  // Focusing a control of an unfocused view would take the keyboard from the editor.
  if (document.hasFocus()) refocus();
  // A frame forgets its focused control whenever the keyboard leaves it. A mouse that is down may be selecting text.
  window.addEventListener("focus", () => requestAnimationFrame(() => document.body.matches(":active") || refocus()));
  window.addEventListener("scroll", () => {
    memory.scroll = window.scrollY;
    save();
  });
  document.addEventListener("focusin", () => {
    memory.focus = focusedKey();
    save();
  });
}
