// Draws a page as a function of its state, at most once a frame, without losing the keyboard's place.

import { render } from "lit";

let view: () => unknown;
let scheduled = false;
const followUps: (() => void)[] = [];

export function mount(page: () => unknown): void {
  view = page;
  redraw();
}

/** Asks for a new frame. `then` runs once it is in the document. */
export function redraw(then?: () => void): void {
  if (then) followUps.push(then);
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(draw);
}

function draw(): void {
  scheduled = false;
  const refocus = markFocus();
  render(view(), document.body);
  // Custom elements fill themselves in a microtask, and cannot take the focus before.
  queueMicrotask(() => {
    refocus();
    for (const followUp of followUps.splice(0)) followUp();
  });
}

/** Every control has a `data-key` that is the same in each frame and after a reload. */
export function control(key: string): HTMLElement | null {
  return document.querySelector(`[data-key="${CSS.escape(key)}"]`);
}

export function focusedKey(): string | undefined {
  return document.activeElement?.getAttribute("data-key") ?? undefined;
}

/** If the focused control moves, the focus follows; if it goes, the head of its item takes over. */
function markFocus(): () => void {
  const key = focusedKey();
  const around: Element[] = [];
  for (let element = document.activeElement; element; element = element.parentElement) {
    if (element.matches("li, section, main")) around.push(element);
  }
  return () => {
    if (key === undefined || !document.hasFocus() || document.activeElement !== document.body) return;
    const heir = control(key) ?? around.find((element) => element.isConnected)?.querySelector<HTMLElement>("[data-key]");
    heir?.focus({ preventScroll: true });
  };
}
