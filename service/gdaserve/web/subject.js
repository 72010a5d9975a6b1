// What is judged on the file: the model, or a single column.

import { byId, el, fill, onSubmit, options } from "./dom.js";

const kind = byId("subject-kind");
const positive = byId("positive");

export function subjectsFor(card) {
  const none = card.positive === null && el("option", { value: "" }, "none");
  fill(positive, none, options(card.classes)).value = card.positive ?? "";
  byId("positive-label").value = card.positive ?? "";
  kind.value = "model";
  showFields();
}

/** As options of /evaluate and /roc. Null while a column is still to be named. */
export function subject(card) {
  if (kind.value === "model") return { model: card.name, positive: positive.value || null };
  const score = byId("score").value.trim();
  if (!score) return null;
  return { score, direction: byId("direction").value, positive: byId("positive-label").value.trim() || null };
}

function showFields() {
  byId("subject-model").hidden = kind.value !== "model";
  byId("subject-column").hidden = kind.value === "model";
}

export function onSubject(action) {
  kind.addEventListener("change", showFields);
  for (const select of [kind, positive, byId("direction")]) select.addEventListener("change", action);
  onSubmit(byId("subject"), action);
}
