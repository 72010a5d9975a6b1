// Models and single columns on the same rows, with DeLong's paired test for each pair.

import { checkVersion } from "./api.js";
import { show } from "./chart.js";
import { byId, el, fill, notes, onSubmit, options as optionsOf, table } from "./dom.js";
import { Latest } from "./latest.js";
import { columnOptions, labelOptions, offerMapping } from "./mapping.js";
import { count, decimal, pValue } from "./numbers.js";
import { rocChart, swatch } from "./roc.js";
import { intervalOf, valueOf } from "./statistics.js";
import { upload } from "./upload.js";

const comparing = new Latest(byId("compare-problem"));
let card;
let models = [];
let file = null;
let judged = null;

const boxes = (id) => [...byId(id).querySelectorAll("input")];
const ticked = (id) =>
  boxes(id)
    .filter((box) => box.checked)
    .map((box) => box.value);

function choice(name, checked) {
  return el(
    "label",
    { class: "choice" },
    el("input", { type: "checkbox", value: name, checked, onchange: compare }),
    name,
  );
}

const columnBox = (name) => boxes("compare-columns").find((box) => box.value === name);

const directionOf = (name) => columnBox(name).closest("span").querySelector("select");

function tickColumn(name) {
  if (!columnBox(name)) {
    const label = { "aria-label": `Positive end of ${name}`, onchange: compare };
    const direction = el("select", label, optionsOf(["higher", "lower"]));
    byId("compare-columns").append(el("span", { class: "choice" }, choice(name, true), direction));
  }
  columnBox(name).checked = true;
}

export function offerModels(next, all) {
  [card, judged] = [next, null];
  models = all.filter(({ classes }) => JSON.stringify(classes) === JSON.stringify(card.classes));
  fill(
    byId("compare-models"),
    models.map(({ name }) => choice(name, name === card.name)),
  );
  fill(byId("compare-columns"));
}

/** A comparison starts from what is judged above it: the model, or a column, whose file the model may refuse. */
export function compareOn(nextFile, next) {
  if (nextFile !== file) fill(byId("compare-columns"));
  if (next?.score !== judged?.score) {
    columnBox(judged?.score)?.closest("span").remove();
    for (const box of boxes("compare-models")) box.checked = !next?.score && box.value === card.name;
  }
  if (next?.score) {
    tickColumn(next.score);
    directionOf(next.score).value = next.direction;
  }
  [file, judged] = [nextFile, next];
  compare();
}

function compare() {
  const [model, score] = [ticked("compare-models"), ticked("compare-columns")];
  comparing.stop();
  fill(byId("compare-tables"));
  show(byId("compare-roc"), null);
  const isWanted = model.length + score.length > 1 || score.some((name) => name !== judged?.score);
  byId("compare-hint").hidden = isWanted;
  if (!isWanted) return;

  const features = models.filter(({ name }) => model.includes(name)).flatMap((one) => one.features);
  const lower = score.filter((name) => directionOf(name).value === "lower");
  const options = {
    model,
    score,
    positive: judged?.positive,
    direction: lower.length ? JSON.stringify(Object.fromEntries(lower.map((name) => [name, "lower"]))) : null,
    ...columnOptions([...features, ...score], { forModel: model.length > 0 }),
    ...labelOptions(),
  };
  comparing.run(
    async (signal) => {
      const roc = await upload("roc", file, options, { purpose: "Comparison", signal });
      for (const { source, name, version } of roc.curves)
        if (source === "model" && name === card.name) checkVersion(version, card);
      fill(byId("compare-tables"), tables(roc));
      show(byId("compare-roc"), (width) => rocChart(width, roc.curves, { most: 420 }).picture);
    },
    { onRefusal: (problem) => offerMapping(problem, features) },
  );
}

function tables(roc) {
  const curve = ({ name, source, direction, auc }, at) => [
    [
      el("span", { class: "keyed" }, swatch(at), name),
      source === "column" && el("small", { class: "scope" }, `${direction} is positive`),
    ],
    valueOf(auc),
    intervalOf(auc) || el("span", { class: "meaning" }, auc.reason),
  ];
  const pair = ({ a, b, difference, p_value, reason }) => [
    `${a} − ${b}`,
    decimal(difference),
    p_value === null ? el("span", { class: "meaning" }, reason) : pValue(p_value),
  ];
  return [
    table("Areas under the curves", ["Curve", "AUC", "95% interval"], roc.curves.map(curve)),
    roc.comparisons.length > 0 &&
      table("Paired tests", ["Pair", "Difference", "P-value (DeLong)"], roc.comparisons.map(pair)),
    notes([`${count(roc.rows.used, "row")} used, with ${roc.positive} as positive.`, ...roc.notes]),
  ];
}

onSubmit(byId("compare-form"), () => {
  const name = byId("compare-column").value.trim();
  if (!name) return;
  byId("compare-column").value = "";
  tickColumn(name);
  compare();
});
