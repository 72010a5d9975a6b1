// The score by class: positive rows upwards and the others downwards, with the threshold as a line.

import { frame, shorten } from "./chart.js";
import { NEGATIVE, POSITIVE } from "./colours.js";
import { svg } from "./dom.js";
import { figure } from "./numbers.js";

const SCALE_NOTES = { linear: "", log: " (log scale)", symlog: " (asinh scale)" };

export function histogramChart(width, curve, [negative, positive], threshold) {
  const { edges, scale, positives, negatives } = curve.histogram;
  // Shares of each class, so that a rare one shows as well as a common one.
  const up = positives.map((rows) => rows / curve.positives);
  const down = negatives.map((rows) => -rows / curve.negatives);
  const [low, high] = [Math.min(...down), Math.max(...up)];
  const room = (high - low) / 6; // for the classes' names
  const title = curve.source === "model" ? `Log-odds of ${positive}` : curve.name;
  const { x, y, left, right, top, bottom, wrap } = frame({
    width,
    height: Math.min(290, Math.max(230, width * 0.75)),
    description: `Histogram of ${title} by class, with the threshold`,
    across: { title: title + SCALE_NOTES[scale], range: [edges[0], edges.at(-1)], kind: scale },
    upwards: {
      title: "Share of the class",
      range: [low - room, high + room],
      label: (tick) => `${figure(Math.abs(100 * tick))}%`,
    },
  });
  const bins = (shares, colour) =>
    shares.map((share, at) => {
      const [start, end] = [x(edges[at]), x(edges[at + 1])];
      const box = {
        x: start + 0.5,
        width: Math.max(end - start - 1, 0.5),
        y: y(Math.max(share, 0)),
        height: Math.abs(y(share) - y(0)),
      };
      return share !== 0 && svg("rect", { class: "bin", "--colour": colour, ...box });
    });
  const name = (text, at) =>
    svg("text", { class: "name", x: left + 8, y: at }, shorten(`Actually ${text}`, width * 0.6));

  // A threshold beyond every row stays at the edge.
  const at = threshold !== null && x(Math.min(Math.max(threshold, edges[0]), edges.at(-1)));
  const [from, to] = curve.direction === "higher" ? [at, right] : [left, at];
  const picture = wrap(
    at !== false &&
      svg("rect", { class: "called", x: from, width: Math.max(to - from, 0), y: top, height: bottom - top }),
    bins(up, POSITIVE),
    bins(down, NEGATIVE),
    at !== false && [
      svg("line", { class: "cut", x1: at, x2: at, y1: top, y2: bottom }),
      svg("circle", { class: "handle", cx: at, cy: top, r: 7 }),
    ],
    name(positive, top + 19),
    name(negative, bottom - 9),
  );
  return { picture, x };
}
