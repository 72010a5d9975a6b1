// Confusion tables. As in the API, rows are predictions and columns are actual classes.

import { el, scrolling, table } from "./dom.js";
import { whole } from "./numbers.js";

const MOST_IN_GRID = 16;
const MOST_MISTAKES = 50;

function grid(classes, cell, attributes) {
  const head = classes.map((name) => el("th", { scope: "col" }, "Actually ", el("bdi", {}, name)));
  const rows = classes.map((name, row) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, "Classed as ", el("bdi", {}, name)),
      classes.map((_, column) => el("td", { class: row === column && "right" }, cell(row, column))),
    ),
  );
  return el("table", attributes, el("thead", {}, el("tr", {}, el("td"), head)), el("tbody", {}, rows));
}

/** Every class against every other, or the commonest mistakes where that grid would be unreadable. */
export function confusionTable({ classes, counts }) {
  if (classes.length <= MOST_IN_GRID) {
    const cell = (row, column) => whole(counts[row][column]);
    return scrolling("Confusion table", grid(classes, cell, { class: "confusion" }));
  }
  const mistakes = counts
    .flatMap((line, row) => line.map((rows, column) => ({ row, column, rows })))
    .filter(({ row, column, rows }) => row !== column && rows > 0)
    .sort((a, b) => b.rows - a.rows);
  const lines = mistakes
    .slice(0, MOST_MISTAKES)
    .map((one) => [classes[one.column], classes[one.row], whole(one.rows)]);
  return [
    el(
      "p",
      { class: "hint" },
      `The commonest ${lines.length} of ${whole(mistakes.length)} kinds of mistake.`,
    ),
    table("Commonest mistakes", ["Actually", "Classed as", "Rows"], lines),
  ];
}

/** The positive class against the rest. */
export function outcomesTable([negative, positive], { tn, fn, fp, tp }) {
  const cells = [
    [
      ["tn", tn, "true negatives"],
      ["fn", fn, "false negatives"],
    ],
    [
      ["fp", fp, "false positives"],
      ["tp", tp, "true positives"],
    ],
  ];
  const cell = (row, column) => {
    const [key, rows, name] = cells[row][column];
    return [el("b", { "data-outcome": key }, whole(rows)), el("small", {}, name)];
  };
  const digits = whole(tn + fn + fp + tp).length;
  return grid([negative, positive], cell, { class: "confusion outcomes", "--digits": digits });
}
