// A page is one state, drawn by components: functions from that state to a template.

import { nothing, render } from "lit";
import { guard } from "lit/directives/guard.js";

/** Draws at most once a frame, without losing the keyboard's place. */
export class Page<State> {
  private view: () => unknown = () => nothing;
  private due = false;
  private readonly followUps: (() => void)[] = [];

  constructor(readonly state: State) {}

  mount(view: () => unknown): void {
    this.view = view;
    document.addEventListener("click", dropRepeatedClick, { capture: true });
    this.update();
  }

  /** Sets these parts of the state, and draws it with whatever was changed in place. */
  update(changes?: Partial<State>): void {
    Object.assign(this.state as object, changes);
    if (!this.due) requestAnimationFrame(() => this.draw());
    this.due = true;
  }

  afterDraw(followUp: () => void): void {
    this.followUps.push(followUp);
    this.update();
  }

  focus(key: string): void {
    this.afterDraw(() => control(key)?.focus());
  }

  private draw(): void {
    this.due = false;
    const refocus = markFocus();
    render(this.view(), document.body);
    // Custom elements fill themselves in a microtask, and cannot take the focus before.
    queueMicrotask(() => {
      refocus();
      for (const followUp of this.followUps.splice(0)) followUp();
    });
  }
}

/** Runs an effect when this place in a template appears, and again when one of its inputs changes. */
export function whenShown(inputs: unknown[], effect: () => void): unknown {
  return guard(inputs, () => {
    queueMicrotask(effect);
    return nothing;
  });
}

/** The second half of a double click would repeat the action, or hit whatever the first has moved under the pointer. */
function dropRepeatedClick(event: MouseEvent): void {
  if (event.detail < 2) return;
  event.preventDefault();
  event.stopPropagation();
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
    if (element.matches("li, section, main, .field")) around.push(element);
  }
  return () => {
    if (key === undefined || !document.hasFocus() || document.activeElement !== document.body) return;
    const heir = control(key) ?? around.find((element) => element.isConnected)?.querySelector<HTMLElement>("[data-key]");
    heir?.focus({ preventScroll: true });
  };
}
