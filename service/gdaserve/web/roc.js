// ROC curves, each with a ring at its recommended threshold.

import { frame } from "./chart.js";
import { curveColour, curveDashes } from "./colours.js";
import { svg } from "./dom.js";
import { decimal } from "./numbers.js";

const stroke = (at) => ({ "--colour": curveColour(at), "stroke-dasharray": curveDashes(at) });

/** The key to the curve at this position. */
export const swatch = (at) =>
  svg("svg", { class: "swatch", "aria-hidden": "true", ...stroke(at) }, svg("path", { d: "M0 5H26" }));

/** `point` is the [false positive rate, sensitivity] to mark, and `most` the greatest height. */
export function rocChart(width, curves, { point, most }) {
  const areas = curves.map(({ name, auc }) => `${name}, AUC ${decimal(auc.value)}`);
  const { x, y, right, bottom, wrap, path } = frame({
    width: Math.min(width, most * 1.25),
    height: Math.min(width, most),
    description: `ROC curve of ${areas.join("; ")}`,
    across: { title: "False positive rate", range: [0, 1] },
    upwards: { title: "Sensitivity", range: [0, 1] },
  });
  const picture = wrap(
    svg("line", { class: "guess", x1: x(0), y1: y(0), x2: x(1), y2: y(1) }),
    curves.map(({ name, points, best }, at) => [
      svg(
        "path",
        { class: "line", ...stroke(at), d: path(points.fpr.map((fpr, row) => [fpr, points.tpr[row]])) },
        svg("title", {}, name),
      ),
      svg(
        "circle",
        { class: "best", cx: x(1 - best.specificity), cy: y(best.sensitivity), r: 5 },
        svg("title", {}, "Recommended threshold"),
      ),
    ]),
    curves.length === 1 &&
      svg(
        "text",
        { class: "name", x: right - 10, y: bottom - 10, "text-anchor": "end" },
        `AUC ${decimal(curves[0].auc.value, 3)}`,
      ),
    point && svg("circle", { class: "handle", cx: x(point[0]), cy: y(point[1]), r: 7 }),
  );
  return { picture, x, y };
}
