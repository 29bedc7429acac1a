// Reads, changes and saves the user's place in the view.

import type { Input } from "../common/controls";
import { editor } from "../common/editor";
import { control, focusedKey } from "../common/page";
import { keyOf, page, refOf, state, type Place } from "./state";

const { place } = state;

function save(changes?: Partial<Place>): void {
  editor.setState(Object.assign(place, changes));
}

/** Sets these parts of the place, then saves and draws it with whatever was changed in it. */
export function remember(changes?: Partial<Place>): void {
  save(changes);
  page.update();
}

export function isOpen(key: string, byDefault = false): boolean {
  return place.open[key] ?? byDefault;
}

export function setOpen(key: string, open: boolean): void {
  place.open[key] = open;
  remember();
}

export function typedIn(form: string, name: string): string {
  return bind(form, name).value;
}

/** Ties a text control to one field of a form. */
export function bind(form: string, name: string, typed = place.typed): { value: string; change: (value: string) => void } {
  const slot = `.${name}`; // keeps a field called "constructor" apart from what every object has
  return {
    value: typed[form]?.[slot] ?? "",
    change(value) {
      (typed[form] ??= {})[slot] = value;
      remember();
    },
  };
}

/** Likewise, for a checkbox. */
export function bindCheckbox(form: string, name: string, label: string, byDefault: boolean): Input<boolean> {
  const { value, change } = bind(form, name);
  return { key: `${form} ${name}`, label, value: value ? value === "true" : byDefault, change: (on) => change(String(on)) };
}

/** What was typed may be private, so it is kept no longer than its form. */
export function discard(form: string): void {
  delete place.typed[form];
  delete state.secrets[form];
  delete place.trials[form];
  remember();
}

/** A server that is added later under the same name starts clean. */
export function forgetRemovedServers(): void {
  const present = state.servers.map((server) => keyOf(refOf(server)));
  const isStale = (key: string): boolean => key.startsWith("server [") && !present.some((prefix) => key.startsWith(prefix));
  for (const record of [place.open, place.shown, place.typed, place.trials]) {
    for (const key of Object.keys(record).filter(isStale)) delete record[key];
  }
  for (const map of [state.errors, state.logs]) {
    for (const key of [...map.keys()].filter(isStale)) map.delete(key);
  }
  if (isStale(state.deleting ?? "")) state.deleting = undefined;
  save();
}

/** Goes back to the saved place, and from then on keeps it. */
export function restorePlace(): void {
  window.scrollTo(0, place.scroll);
  const refocus = (): void => {
    if (place.focus && document.activeElement === document.body && !getSelection()?.toString()) control(place.focus)?.focus({ preventScroll: true });
  };
  // Focusing a control of an unfocused view would take the keyboard from the editor.
  if (document.hasFocus()) refocus();
  // A frame forgets its focused control whenever the keyboard leaves it. A mouse that is down may be selecting text.
  window.addEventListener("focus", () => requestAnimationFrame(() => document.body.matches(":active") || refocus()));
  window.addEventListener("scroll", () => save({ scroll: window.scrollY }));
  document.addEventListener("focusin", () => save({ focus: focusedKey() }));
}
