// A server's own prompt: a form to fill in, or a page to visit.

import { html, nothing, type TemplateResult } from "lit";
import type { ElicitationAnswer, ElicitationPrompt } from "../../shared/protocol";
import { notice, prose } from "../common/texts";
import { spellOut } from "../common/words";
import { schemaForm, validate, type Form } from "../form/form";
import { fieldsOf, rootShape } from "../form/shape";
import { blank } from "../form/slot";
import { memberOf, stringify, type Value } from "../form/value";
import { heading, replies, type Reply } from "./replies";
import { page, remember, type Turn } from "./state";

const refusals: Reply[] = [
  { label: "Decline", answer: () => ({ action: "decline" }) },
  { label: "Cancel", answer: () => ({ action: "cancel" }) },
];

export function elicitation(request: ElicitationPrompt, turn: Turn): TemplateResult {
  return request.mode === "url" ? visit(request, turn) : fillIn(request, turn);
}

function fillIn({ serverName, message, requestedSchema }: ElicitationPrompt, turn: Turn): TemplateResult {
  const shape = rootShape(requestedSchema);
  const draft = (turn.entered.form ??= { value: blank(shape) });
  const form: Form = { key: "answer", shape, draft, page, changed: () => remember(turn), check: wouldBeRounded };
  const answer = (): ElicitationAnswer | undefined => (validate(form) ? { action: "accept", content: contentOf(form) } : undefined);
  return html`${heading("question", `“${spellOut(serverName)}” needs input`)} ${prose(message)} ${schemaForm(form)}
    <footer class="stack">
      <p class="muted">Your answer goes to the server. Do not enter passwords or keys here.</p>
      ${replies(turn, refusals, [{ label: "Submit", primary: true, answer }])}
    </footer>`;
}

/** The sidecar fills in the default of a field that is missing, and leaves out one that is null. */
function contentOf({ shape, draft }: Form): object {
  const cleared = fieldsOf(shape).filter((field) => "default" in field.shape.schema && !memberOf(draft.value, field.name));
  return { ...(JSON.parse(stringify(draft.value)) as object), ...Object.fromEntries(cleared.map(({ name }) => [name, null])) };
}

/** The answer travels as a JavaScript value. */
function wouldBeRounded(value: Value): string | undefined {
  return value.kind === "number" && Math.abs(Number(value.text)) > Number.MAX_SAFE_INTEGER ? "This number is too large to send exactly." : undefined;
}

function visit({ serverName, message, url = "" }: ElicitationPrompt, turn: Turn): TemplateResult {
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
    <footer>${replies(turn, refusals, isWebPage ? [{ label: "Open page", primary: true, answer: () => ({ action: "accept" }) }] : [])}</footer>`;
}
