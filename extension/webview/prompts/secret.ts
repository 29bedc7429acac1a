// The value of a secret that a server's entry names.

import { html, type TemplateResult } from "lit";
import type { SecretRequest } from "../../shared/protocol";
import { field, textField } from "../common/controls";
import { spellOut } from "../common/words";
import { heading, replies, reply, type Reply } from "./replies";
import { page, type Turn } from "./state";

export function secret({ name, serverName }: SecretRequest, turn: Turn): TemplateResult {
  const answer = (): { value: string } | undefined => {
    const value = turn.secret.trim(); // a pasted key often comes with a space
    if (value) return { value };
    turn.hint = "Enter a value first.";
    page.focus("secret");
    return undefined;
  };
  const save: Reply = { label: "Save", primary: true, answer };
  const change = (text: string): void => void (turn.secret = text);
  const input = textField({ key: "secret", label: `Value of ${name}`, type: "password", value: turn.secret, change, submit: () => reply(turn, save) });
  return html`${heading("key", `“${spellOut(serverName)}” needs a secret`)}
    ${field(spellOut(name), input, { help: "It is stored outside your config files, and given to each server whose entry names it." })}
    <footer>${replies(turn, [{ label: "Cancel", answer: () => ({}) }], [save])}</footer>`;
}
