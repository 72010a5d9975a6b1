// One colour for each class or curve, the same all over the page.

const SERIES = 7;
const DASHES = [null, "7 4", "2 3"];

export const NEGATIVE = "var(--series-0)";
export const POSITIVE = "var(--series-1)";

export const curveColour = (at) => `var(--series-${at % SERIES})`;
export const curveDashes = (at) => DASHES[at % DASHES.length];

export function classColour(card, name) {
  const order = card.classes.filter((other) => other !== card.positive);
  if (card.positive !== null) order.splice(1, 0, card.positive);
  const at = order.indexOf(name);
  // Past the palette, the golden angle keeps neighbours apart.
  return at < SERIES ? curveColour(at) : `oklch(0.65 0.13 ${(at * 137.5) % 360})`;
}
