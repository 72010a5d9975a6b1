// The answer for one case: its class, the posteriors, and each feature's contribution.

import { classColour } from "./colours.js";
import { cutInWords, ownCut } from "./cuts.js";
import { el } from "./dom.js";
import { count, percent, series, signedAmong } from "./numbers.js";

const MOST_CLASSES = 8;
const MOST_FEATURES = 10;

/** `start` and `length` are shares of the track. */
export function bar(name, text, colour, start, length) {
  const mark = el("div", {
    class: "bar",
    "--colour": colour,
    "--start": `${100 * start}%`,
    "--length": `${100 * length}%`,
  });
  return el(
    "tr",
    {},
    el("th", { scope: "row" }, name),
    el("td", {}, el("div", { class: "track" }, mark)),
    el("td", {}, text),
  );
}

export const bars = (label, rows, foot) =>
  el("table", { class: "bars", "aria-label": label }, el("tbody", {}, rows), foot && el("tfoot", {}, foot));

/** The largest of the [name, value] pairs, and the sum of the others as one more. */
function largest(pairs, most, noun, plural) {
  const sorted = pairs.toSorted((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  if (sorted.length <= most + 1) return sorted;
  const rest = sorted.splice(most);
  const sum = rest.reduce((total, [, value]) => total + value, 0);
  return [...sorted, [el("i", {}, count(rest.length, `other ${noun}`, `other ${plural}`)), sum]];
}

function warning({ atypical_features: features }) {
  return el(
    "p",
    { class: "alert caution" },
    el("strong", {}, "This case is atypical. "),
    "It is unlike every class in the training data, so do not trust these figures. ",
    `Check the value and the unit of ${series(features, 5)}.`,
  );
}

export function ruleInWords(card) {
  if (!card.decision) return "the most probable class";
  return card.decision.costs
    ? "the class of least expected cost"
    : cutInWords(ownCut(card, card.positive), card.positive);
}

export function verdict(card, prediction) {
  const { posteriors, missing = [], pooled = [] } = prediction;
  const shares = largest(
    card.classes.map((name) => [name, posteriors[name]]),
    MOST_CLASSES,
    "class",
    "classes",
  );
  const colour = (name) => (typeof name === "string" ? classColour(card, name) : "var(--edge)");
  const telling = prediction.informative_gaps ?? [];
  const gapsUsed = telling.length > 0 ? `, and on the absence of ${series(telling, 5)}` : "";
  const gaps = `Not measured: ${series(missing, 5)}. The answer rests on the other ${count(card.features.length - missing.length, "feature")}${gapsUsed}.`;
  return [
    el("h3", {}, "Predicted class"),
    el("p", { class: "verdict" }, prediction.class),
    el("p", { class: "hint" }, `The model's rule: ${ruleInWords(card)}.`),
    prediction.atypical && warning(prediction),
    bars(
      "Posteriors",
      shares.map(([name, share]) => bar(name, percent(share), colour(name), 0, share)),
    ),
    missing.length > 0 && el("p", { class: "hint" }, gaps),
    pooled.length > 0 &&
      el("p", { class: "hint" }, `Counted as one of the rare values: ${series(pooled, 5)}.`),
  ];
}

export function reasons(card, prediction) {
  const towards = card.positive ?? prediction.class;
  const other = card.classes.length === 2 ? card.classes.find((name) => name !== towards) : null;
  const telling = new Set(prediction.informative_gaps);
  const silent = new Set(prediction.missing?.filter((name) => !telling.has(name)));
  const used = card.features.filter((name) => !silent.has(name));
  const parts = [
    ...largest(
      used.map((name) => [telling.has(name) ? `${name} (not measured)` : name, prediction.contributions[name]]),
      MOST_FEATURES,
      "feature",
      "features",
    ),
    [el("i", {}, "Baseline"), prediction.baseline],
  ];
  const reach = Math.max(...parts.map(([, value]) => Math.abs(value))) || 1;
  const signed = signedAmong([reach, prediction.log_odds]);
  const colours = [other === null ? "var(--edge)" : classColour(card, other), classColour(card, towards)];
  const line = ([name, value]) => {
    const length = Math.abs(value) / reach / 2;
    return bar(name, signed(value), colours[Number(value > 0)], value > 0 ? 0.5 : 0.5 - length, length);
  };
  const total = el(
    "tr",
    {},
    el("th", { scope: "row", colspan: 2 }, `Log-odds of ${towards}`),
    el("td", {}, signed(prediction.log_odds)),
  );
  return [
    el("h3", {}, "Why"),
    el(
      "p",
      { class: "hint" },
      `Bars to the right speak for ${towards}, and to the left ${other === null ? "against it" : `for ${other}`}.`,
    ),
    bars("Contributions", parts.map(line), total),
  ];
}
