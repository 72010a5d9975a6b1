// One case, typed in: the form, and its request.

import { checkVersion, request } from "./api.js";
import { byId, complain, el, fill, onSubmit, options, setBusy } from "./dom.js";
import { Latest } from "./latest.js";
import { count, parse } from "./numbers.js";
import { reasons, verdict } from "./verdict.js";

const TYPING_PAUSE = 200; // ms
const OTHER = "(other)"; // stands for any value that the model does not list
const answer = byId("case-answer");
const asking = new Latest(byId("case-problem"));
let card;
let fields = [];

export function showCase(next) {
  card = next;
  fields = card.features.map((name, at) => {
    const fault = el("small", { id: `case-fault-${at}` });
    const named = { "aria-label": name, "aria-describedby": fault.id };
    // Not type=number, which drops a comma or reports junk as empty.
    const input = levelsOf(name)
      ? chooser(name, named)
      : el("input", { value: card.example[name], placeholder: "not measured", spellcheck: "false", ...named });
    return { name, input, fault };
  });
  fill(
    byId("case-fields"),
    fields.map(({ name, input, fault }) => el("label", { class: "field" }, name, input, fault)),
  );
  clear();
  classify();
}

const levelsOf = (name) => Object.hasOwn(card.levels ?? {}, name) && card.levels[name];

function chooser(name, attributes) {
  const values = [...levelsOf(name), ...(card.pooled.includes(name) ? [OTHER] : [])];
  const select = el("select", attributes, el("option", { value: "" }, "not measured"), options(values));
  select.value = card.example[name];
  return select;
}

function clear() {
  fill(byId("verdict"));
  fill(byId("reasons"));
}

function read({ name, input, fault: place }) {
  if (levelsOf(name)) return input.value || null;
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
