// The user's account of a file: which column is which, and which label is which class.

import { byId, complain, el, fill, onSubmit, options } from "./dom.js";

const panel = byId("mapping");
let card;
let fileColumns = [];
// What is in force. An empty text leaves the matching to the service. Edits count once they are submitted.
let target = "";
let columns = new Map(); // feature to the file's column
let labels = new Map(); // the file's label to class
let allowAtypical = null; // null until the service has called the file atypical
let controls;

export function resetMapping() {
  [target, columns, labels, allowAtypical, fileColumns] = ["", new Map(), new Map(), null, []];
  draw();
}

/** What still holds for another model is kept. */
export function mapFor(next) {
  if (card?.training.target !== next.training.target) target = "";
  if (JSON.stringify(card?.classes) !== JSON.stringify(next.classes)) labels = new Map();
  columns = new Map([...columns].filter(([, column]) => column));
  allowAtypical = null;
  card = next;
  draw();
}

/** Options for reading the `needed` columns. The service refuses a mapping for any other. */
export function columnOptions(needed, { forModel }) {
  const wanted = new Set(needed);
  const pairs = [...columns].filter(([name, column]) => column && wanted.has(name));
  return {
    columns: new Map(pairs.map(([name, column]) => [column, name])),
    allow_atypical: (forModel && allowAtypical) || null,
  };
}

export function labelOptions() {
  return { target: target || card.training.target, labels: new Map([...labels].filter(([, name]) => name)) };
}

/** Open the form with what the refusal asks for. `features` are those of the models that were asked. */
export function offerMapping(problem, features) {
  if (problem.code === "columns") {
    fileColumns = (problem.columns ?? []).filter(Boolean);
    const missing = problem.missing ?? [];
    // The service cuts long names.
    const means = (name) => (shown) =>
      shown === name || (shown.endsWith("…") && name.startsWith(shown.slice(0, -1)));
    const isMissing = (name) => missing.some(means(name));
    // The missing ones come first, and what has been typed stays.
    columns = new Map([...features.filter(isMissing).map((name) => [name, ""]), ...columns]);
    panel.open ||= missing.length === 0 || [...features, labelOptions().target].some(isMissing);
  } else if (problem.code === "labels") {
    for (const label of problem.labels) labels.set(label, labels.get(label) ?? "");
    panel.open = true;
  } else if (problem.code === "atypical") {
    allowAtypical = false;
    panel.open = true;
  } else {
    return;
  }
  draw();
}

export function closeMapping() {
  if (panel.contains(document.activeElement)) panel.firstElementChild.focus();
  panel.open = false;
}

function draw() {
  // Free text with suggestions, since the service cuts a long list of columns.
  const columnInput = (value, placeholder) =>
    el("input", { value, placeholder, list: "column-names", spellcheck: "false" });
  const classSelect = (label, name) => {
    const select = el(
      "select",
      { "aria-label": `Label ${label}` },
      el("option", { value: "" }, "as it is"),
      options(card.classes),
    );
    select.value = name;
    return select;
  };
  const field = ([name, control]) => el("label", { class: "field" }, name, control);
  controls = {
    target: columnInput(target, card.training.target),
    // Every feature has a field: a name that was found may sit on the wrong column.
    columns: [...new Set([...columns.keys(), ...card.features])].map((name) => [
      name,
      columnInput(columns.get(name)),
    ]),
    labels: [...labels].map(([label, name]) => [label, classSelect(label, name)]),
  };
  fill(byId("column-names"), options(fileColumns.length ? [...new Set(fileColumns)] : card.features));
  fill(byId("mapping-columns"), [["Label column", controls.target], ...controls.columns].map(field));
  fill(byId("mapping-labels"), controls.labels.map(field));
  byId("mapping-labels-group").hidden = labels.size === 0;
  byId("mapping-atypical").hidden = allowAtypical === null;
  byId("allow-atypical").checked = Boolean(allowAtypical);
  complain(byId("mapping-problem"), null);
}

export function onMapping(action) {
  onSubmit(byId("mapping-form"), () => {
    const typed = new Map(controls.columns.map(([name, input]) => [name, input.value.trim()]));
    const used = [controls.target.value.trim(), ...typed.values()].filter(Boolean);
    const twice = used.find((column, at) => used.indexOf(column) !== at);
    complain(byId("mapping-problem"), twice && `The column ${twice} is chosen twice. Use each column once.`);
    if (twice) return;
    // Labels belong to their column.
    const before = labelOptions().target;
    target = controls.target.value.trim();
    const sameTarget = labelOptions().target === before;
    labels = new Map(sameTarget ? controls.labels.map(([label, select]) => [label, select.value]) : []);
    columns = typed;
    if (allowAtypical !== null) allowAtypical = byId("allow-atypical").checked;
    action();
    draw();
  });
}
