// Models and single columns on the same rows, with DeLong's paired test for each pair.

import { show } from "./chart.js";
import { byId, complain, el, fill, notes, onSubmit, options as optionsOf, reveal, table } from "./dom.js";
import { job, labelOptions, readingOptions } from "./job.js";
import { Latest } from "./latest.js";
import { offerMapping } from "./mapping.js";
import { count } from "./numbers.js";
import { rocChart, swatch } from "./roc.js";
import { differences, intervalOf, valueOf } from "./statistics.js";
import { upload } from "./upload.js";
import { inPageWords } from "./wording.js";

const comparing = new Latest(byId("compare-problem"));
let models = [];
let ticksFor = {}; // the file's name and the judged column, when the ticks were last set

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

export function offerModels(all) {
  const { card } = job;
  models = all.filter(({ classes }) => JSON.stringify(classes) === JSON.stringify(card.classes));
  fill(
    byId("compare-models"),
    models.map(({ name }) => choice(name, name === card.name)),
  );
  fill(byId("compare-columns"));
  ticksFor = {};
}

export function hideComparison() {
  comparing.stop();
  byId("compare").hidden = true;
}

/** A comparison starts from what is judged above it: the model, or a column, whose file the model may refuse. */
export function showComparison() {
  const { card, file, subject } = job;
  const score = subject.isColumn ? subject.score : undefined;
  if (file.name !== ticksFor.file) fill(byId("compare-columns"));
  if (score !== ticksFor.score) {
    columnBox(ticksFor.score)?.closest("span").remove();
    for (const box of boxes("compare-models")) box.checked = !score && box.value === card.name;
  }
  if (score) {
    tickColumn(score);
    directionOf(score).value = subject.direction;
  }
  ticksFor = { file: file.name, score };
  byId("compare").hidden = false;
  compare();
}

function compare() {
  const [model, score] = [ticked("compare-models"), ticked("compare-columns")];
  comparing.stop();
  fill(byId("compare-tables"));
  show(byId("compare-roc"), null);
  const isWanted = model.length + score.length > 1 || score.some((name) => name !== ticksFor.score);
  byId("compare-hint").hidden = isWanted;
  if (!isWanted) return;

  const { card, found, subject } = job;
  const forModel = model.length > 0;
  const features = models.filter(({ name }) => model.includes(name)).flatMap((one) => one.features);
  const lower = score.filter((name) => directionOf(name).value === "lower");
  const options = {
    model,
    score,
    // A label such as 1 is no class of a model. Left out, it lets the service ask for the mapping that it needs.
    positive: forModel && !card.classes.includes(found.positive) ? null : found.positive,
    direction: new Map(lower.map((name) => [name, "lower"])),
    bands: subject.bands || null,
    ...readingOptions(features, score),
    ...labelOptions({ forModel }),
  };

  async function ask(signal) {
    const roc = await upload("roc", options, { purpose: "Comparison", signal });
    fill(byId("compare-tables"), tables(roc, options.target));
    show(byId("compare-roc"), (width) => rocChart(width, roc.curves, { most: 420 }).picture);
  }

  function onRefusal(problem) {
    if (!offerMapping(problem, features)) return;
    // The form is a long way up, so the message goes there too.
    complain(byId("mapping-problem"), `For the comparison: ${inPageWords(problem)}`);
    reveal(byId("mapping"));
  }

  comparing.run(ask, { onRefusal });
}

/** `target` is named because a model with the same classes may have been fitted to another outcome. */
function tables(roc, target) {
  const used = `${count(roc.rows.used, "row")} used, with ${roc.positive} as positive in the column ${target}.`;
  const curve = ({ name, source, direction, auc }, at) => [
    [
      el("span", { class: "keyed" }, swatch(at), name),
      source === "column" && el("small", { class: "scope" }, `${direction} is positive`),
    ],
    valueOf(auc),
    intervalOf(auc) || el("span", { class: "meaning" }, auc.reason),
  ];
  return [
    table("Areas under the curves", ["Curve", "AUC", "95% interval"], roc.curves.map(curve)),
    differences(roc.comparisons),
    notes([used, ...roc.notes], { isWarning: roc.curves.some(({ auc, overlap }) => overlap > 0 || (auc.value ?? 1) < 0.5) }),
  ];
}

onSubmit(byId("compare-form"), () => {
  const name = byId("compare-column").value.trim();
  if (!name) return;
  byId("compare-column").value = "";
  tickColumn(name);
  compare();
});
