// A server's own question: a form to fill in, or a page to visit.

import { html, nothing, type TemplateResult } from "lit";
import type { ElicitationAnswer, ElicitationQuestion } from "../../shared/protocol";
import { notice, prose } from "../common/controls";
import { spellOut } from "../common/words";
import { fieldsOf, type Field } from "../form/fields";
import { schemaForm, validate, type Form } from "../form/form";
import { toJson, type Entry } from "../form/values";
import { heading, type Reply, type Turn } from "./turn";

const refusals: Reply[] = [
  { label: "Decline", answer: () => ({ action: "decline" }) },
  { label: "Cancel", answer: () => ({ action: "cancel" }) },
];

export function elicitation(question: ElicitationQuestion, turn: Turn): TemplateResult {
  return question.mode === "url" ? visit(question, turn) : fillIn(question, turn);
}

function fillIn({ serverName, message, requestedSchema }: ElicitationQuestion, turn: Turn): TemplateResult {
  const form: Form = { key: "form", fields: fieldsOf(requestedSchema), draft: turn.draft, changed: turn.changed, check: wouldBeRounded };
  const answer = (): ElicitationAnswer | undefined =>
    validate(form) ? { action: "accept", content: JSON.parse(toJson(form.fields, form.draft)) as ElicitationAnswer["content"] } : undefined;
  return html`${heading("question", `“${spellOut(serverName)}” has a question`)} ${prose(message)} ${schemaForm(form)}
    <footer class="stack">
      <p class="muted">Your answer goes to the server. Do not enter passwords or keys here.</p>
      ${turn.buttons(refusals, [{ label: "Submit", primary: true, answer }])}
    </footer>`;
}

/** The answer travels as a JavaScript value. */
function wouldBeRounded({ kind }: Field, entry: Entry): string | undefined {
  const isNumber = kind === "number" || kind === "integer";
  return isNumber && Math.abs(Number(entry)) > Number.MAX_SAFE_INTEGER ? "This number is too large to send exactly." : undefined;
}

function visit({ serverName, message, url = "" }: ElicitationQuestion, turn: Turn): TemplateResult {
  const { host, protocol } = URL.parse(url) ?? { host: "", protocol: "" };
  const isWebPage = protocol === "https:" || protocol === "http:";
  return html`${heading("link-external", `“${spellOut(serverName)}” asks you to open a page`)} ${prose(message)}
    <section class="stack tight" aria-label="Address">
      <h2>${host}</h2>
      <pre>${spellOut(url)}</pre>
    </section>
    ${isWebPage ? nothing : notice("error", "This is not a web address, so it cannot be opened.")}
    ${protocol === "http:" ? notice("warning", "The connection to this page is not encrypted.") : nothing}
    ${host.includes("xn--") ? notice("warning", "This address has international characters, which can imitate another site's name.") : nothing}
    <footer>${turn.buttons(refusals, isWebPage ? [{ label: "Open page", primary: true, answer: () => ({ action: "accept" }) }] : [])}</footer>`;
}
