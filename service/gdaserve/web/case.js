// One case, typed in: the form, and its request.

import { checkVersion, request } from "./api.js";
import { byId, complain, el, fill, onSubmit, setBusy } from "./dom.js";
import { Latest } from "./latest.js";
import { count, parse } from "./numbers.js";
import { reasons, verdict } from "./verdict.js";

const TYPING_PAUSE = 200; // ms
const answer = byId("case-answer");
const asking = new Latest(byId("case-problem"));
let card;
let fields = [];

export function showCase(next) {
  card = next;
  fields = card.features.map((name, at) => {
    const fault = el("small", { id: `case-fault-${at}` });
    // Not type=number, which drops a comma or reports junk as empty.
    const input = el("input", {
      value: card.example[name],
      placeholder: "not measured",
      spellcheck: "false",
      "aria-label": name,
      "aria-describedby": fault.id,
    });
    return { name, input, fault };
  });
  fill(
    byId("case-fields"),
    fields.map(({ name, input, fault }) => el("label", { class: "field" }, name, input, fault)),
  );
  clear();
  classify();
}

function clear() {
  fill(byId("verdict"));
  fill(byId("reasons"));
}

function read({ input, fault: place }) {
  const { value, fault = "" } = parse(input.value);
  if (place.textContent !== fault) {
    place.textContent = fault;
    input.setAttribute("aria-invalid", String(Boolean(fault)));
  }
  return value;
}

function classify(delay = 0) {
  const values = fields.map((field) => [field.name, read(field)]);
  const unread = values.filter(([, value]) => value === undefined);
  if (unread.length) {
    asking.stop();
    clear();
    const others = unread.length > 1 ? ` and ${count(unread.length - 1, "other")}` : "";
    complain(byId("case-problem"), `Correct the field ${unread[0][0]}${others} to see the answer.`);
    return;
  }
  setBusy(answer, true);
  const body = JSON.stringify({ model: card.name, explain: true, instances: [Object.fromEntries(values)] });
  asking.run(
    async (signal) => {
      const { model, predictions } = await request("predict", { body, signal });
      checkVersion(model.version, card);
      fill(byId("verdict"), verdict(card, predictions[0]));
      fill(byId("reasons"), reasons(card, predictions[0]));
      setBusy(answer, false);
    },
    { delay, onRefusal: clear },
  );
}

byId("case-form").addEventListener("input", () => classify(TYPING_PAUSE));
byId("case-reset").addEventListener("click", () => showCase(card));
onSubmit(byId("case-form"), () => {
  classify();
  fields.find(({ fault }) => fault.textContent)?.input.focus();
});
