// The stored secrets, by name. A value goes to the sidecar and never comes back.

import { html, nothing, type TemplateResult } from "lit";
import { button, textField } from "../common/controls";
import { whenShown } from "../common/page";
import { bind, discard, isOpen, setOpen } from "./place";
import { errorAt, send } from "./requests";
import { state } from "./state";

/** Lists the named secrets, or else all that are stored. */
export function secrets(names = state.secretNames): TemplateResult {
  return html`<section class="stack tight" aria-label="Secrets">
    <h2>Secrets</h2>
    ${whenShown([state.sidecarStarts], () => void send("secrets", { type: "findMcpSecrets" }))}
    ${names?.length === 0 ? html`<p class="muted">None is stored. An entry reads one as <code>\${secret:NAME}</code>.</p>` : nothing}
    ${names?.map(secretItem)} ${errorAt("secrets")}
  </section>`;
}

function secretItem(name: string): TemplateResult {
  const key = `secret ${name}`;
  const isStored = state.secretNames?.includes(name);
  const typed = () => bind(key, "value", state.secrets);
  const submit = (): void => void send(key, { type: "setMcpSecret", name, value: typed().value.trim() }).then((done) => done && discard(key));
  const remove = (): void => {
    const confirmed = isOpen(key);
    setOpen(key, !confirmed);
    if (confirmed) void send(key, { type: "deleteMcpSecret", name });
  };
  return html`<div class="stack tight" role="group" aria-label="Secret ${name}">
    <code>${name}</code>
    <div class="toolbar">
      ${textField({ key, label: `New value of ${name}`, type: "password", placeholder: isStored ? "Stored. Type a new value." : "Not stored yet", submit, ...typed() })}
      ${button({ key: `${key} save`, label: "Save", secondary: true, press: submit })}
      ${isStored ? button({ key: `${key} remove`, label: isOpen(key) ? "Confirm removal" : "Remove", secondary: true, press: remove }) : nothing}
    </div>
    ${errorAt(key)}
  </div>`;
}
