// The threshold, and the three views that move with it. Dragging makes no request: the curve has the counts.

import { onDrag, show } from "./chart.js";
import { outcomesTable } from "./confusion.js";
import { cutsOf, nearest, ownCut, typedCut } from "./cuts.js";
import { byId, complain, el, fill, onSubmit } from "./dom.js";
import { histogramChart } from "./histogram.js";
import { figure, parse } from "./numbers.js";
import { rocChart } from "./roc.js";
import { tile } from "./statistics.js";

const slider = byId("slider");
const typed = byId("typed");
let view = null;
let cut;
let hasMoved = false;
const axes = {};

export function hideThreshold() {
  view = null;
  hasMoved = false;
  byId("threshold").hidden = true;
}

/** `evaluation` is a model's under its own rule, or null for a column. The listeners get a cut's options. */
export function showThreshold({ curves: [curve], positive }, evaluation, listeners) {
  const cuts = cutsOf(curve);
  const others = evaluation?.confusion.classes.filter((name) => name !== positive) ?? [];
  const bestScore = curve.best.threshold_log_odds ?? curve.best.threshold;
  view = {
    curve,
    cuts,
    classes: [others.length === 1 ? others[0] : `not ${positive}`, positive],
    own: evaluation && ownCut(evaluation),
    best: cuts.find(({ score }) => score === bestScore),
    ...listeners,
  };
  slider.max = cuts.length - 1;
  byId("own-rule").hidden = !view.own;
  byId("recommended").disabled = !view.best;
  byId("recommended").title = curve.best.rule;
  fill(byId("typed-label"), view.own ? "Or type a posterior" : "Or type a value");
  byId("threshold").hidden = false;
  clearTyped();
  if (view.own) draw(view.own);
  else choose(view.best ?? cuts[0]);
}

/** Take the counts for the cut on show from its evaluation. */
export function settleThreshold({ confusion: { tp, fp } }) {
  if (cut.tp === undefined) draw({ ...cut, tp, fp });
}

function clearTyped() {
  typed.value = "";
  complain(byId("typed-problem"), null);
}

function move(next) {
  if (next.tp !== undefined) clearTyped();
  draw(next);
  hasMoved = true;
  view.onMove(next.options);
}

function release() {
  if (hasMoved) view?.onRelease(cut.options);
  hasMoved = false;
}

function choose(next) {
  move(next);
  release();
}

/** A row may lie as near to a threshold as it likes, so only every digit is sure to give the same table. */
const inFull = (threshold) => figure(threshold, 17);

function rule() {
  const { curve, classes } = view;
  const name = classes[1];
  if (curve.source === "column") {
    return `${name} when ${curve.name} is ${curve.direction === "higher" ? "above" : "below"} ${inFull(cut.score)}`;
  }
  if (cut.byCosts) return `${name} when that has the least expected cost`;
  if (cut.score === null) return `${name} when it is the most probable class`;
  if (!("threshold_log_odds" in cut.options)) return `${name} when its posterior is above ${cut.posterior}`;
  if (cut.posterior === null || cut.posterior > 0.9999)
    return `${name} when its log-odds are above ${inFull(cut.score)}`;
  return `${name} when its posterior is above ${inFull(cut.posterior)} (log-odds about ${figure(cut.score)})`;
}

function draw(next) {
  cut = next;
  const { curve, cuts, classes } = view;
  const { tp, fp, score } = cut;
  const isCounted = tp !== undefined;
  const [tn, fn] = [curve.negatives - fp, curve.positives - tp];
  if (isCounted)
    slider.value = cuts.indexOf(nearest(cuts, (other) => Math.abs(other.tp - tp) + Math.abs(other.fp - fp)));
  const text = rule();
  fill(byId("rule"), text);
  slider.setAttribute(
    "aria-valuetext",
    isCounted ? `${text}: ${fn} false negatives, ${fp} false positives` : text,
  );
  byId("own-rule").setAttribute("aria-pressed", cut === view.own);
  byId("recommended").setAttribute("aria-pressed", cut === view.best);

  const keepAxes = (name, chart) => (width) => (axes[name] = chart(width)).picture;
  const point = isCounted && [fp / curve.negatives, tp / curve.positives];
  show(
    byId("histogram"),
    keepAxes("histogram", (width) => histogramChart(width, curve, classes, score)),
  );
  show(
    byId("roc"),
    keepAxes("roc", (width) => rocChart(width, [curve], { point, most: 290 })),
  );
  fill(
    byId("outcomes"),
    isCounted && [
      outcomesTable(classes, { tn, fn, fp, tp }),
      el(
        "dl",
        { class: "figures" },
        tile("sensitivity", { value: point[1] }),
        tile("specificity", { value: tn / curve.negatives }),
      ),
    ],
  );
}

slider.addEventListener("input", () => move(view.cuts[slider.value]));
// A change event would not come for a drag that ends where it began.
for (const event of ["change", "pointerup", "pointercancel", "touchend"])
  slider.addEventListener(event, release);
onDrag(
  byId("histogram"),
  (x) => view && move(nearest(view.cuts, ({ score }) => Math.abs(axes.histogram.x(score) - x))),
  release,
);
onDrag(
  byId("roc"),
  (x, y) => {
    if (!view) return;
    const { positives, negatives } = view.curve;
    move(
      nearest(view.cuts, ({ tp, fp }) =>
        Math.hypot(axes.roc.x(fp / negatives) - x, axes.roc.y(tp / positives) - y),
      ),
    );
  },
  release,
);
byId("own-rule").addEventListener("click", () => choose(view.own));
byId("recommended").addEventListener("click", () => choose(view.best));
onSubmit(byId("threshold-form"), () => {
  let { value, fault } = parse(typed.value);
  if (value === null) fault = "Type a threshold first.";
  else if (view.own && (value < 0 || value > 1)) fault = "A posterior is between 0 and 1.";
  complain(byId("typed-problem"), fault);
  if (!fault) choose(typedCut(view.curve, value));
});
