// The classes' ellipses and the decision boundary on two chosen features.

import { checkVersion, modelPath, request } from "./api.js";
import { frame, shorten, show } from "./chart.js";
import { classColour } from "./colours.js";
import { byId, fill, options, setBusy, svg } from "./dom.js";
import { Latest } from "./latest.js";

const MOST_NAMED = 24;
const place = byId("plane");
const axes = [byId("plane-x"), byId("plane-y")];
const loading = new Latest(byId("plane-problem"));
let card;
let chosen;

export function showPlane(next) {
  card = next;
  const features = card.features.filter((name) => !Object.hasOwn(card.levels ?? {}, name));
  loading.stop();
  show(place, null);
  byId("plane-axes").hidden = features.length < 2;
  if (features.length < 2) {
    fill(byId("plane-caption"), `The picture needs two features that are numbers, and this model has ${features.length ? "one" : "none"}.`);
    return;
  }
  fill(
    byId("plane-caption"),
    "An ellipse holds 95% of its class. The grey line is the decision boundary",
    card.features.length > 2 ? " when only these two features are measured." : ".",
  );
  axes.forEach((select, at) => (fill(select, options(features)).value = features[at]));
  load();
}

function load() {
  const [x, y] = (chosen = axes.map((select) => select.value));
  setBusy(place, true);
  loading.run(
    async (signal) => {
      const plane = await request(`${modelPath(card.name)}/plane`, { query: { x, y }, signal });
      checkVersion(plane.model.version, card);
      setBusy(place, false);
      show(place, (width) => draw(plane, width));
    },
    { onRefusal: () => show(place, null) },
  );
}

function draw(plane, width) {
  const axis = ({ feature, start, end }) => ({ title: feature, range: [start, end] });
  const { x, y, border, wrap, path } = frame({
    width,
    height: Math.min(340, Math.max(260, width * 0.66)),
    description: `Class ellipses and decision boundary for ${plane.x.feature} and ${plane.y.feature}`,
    across: axis(plane.x),
    upwards: axis(plane.y),
  });
  const classes = card.classes.map((name) => ({
    name,
    colour: classColour(card, name),
    ...plane.classes[name],
  }));
  const shape = (kind, { name, colour }, rings) => {
    const d = rings.map((ring) => `${path(ring)}Z`).join("");
    return svg("path", { class: kind, "--colour": colour, d }, svg("title", {}, name));
  };
  const centre = ({ name, colour, centre: [a, b] }) => [
    svg("circle", { class: "mark", "--colour": colour, cx: x(a), cy: y(b), r: 3.5 }, svg("title", {}, name)),
    classes.length <= MOST_NAMED &&
      svg("text", { class: "name", x: x(a), y: y(b) - 9, "text-anchor": "middle" }, shorten(name, width / 4)),
  ];
  return wrap(
    classes.map((one) => shape("region", one, one.region)),
    border(), // hides the regions' outer edges, which are no boundary
    classes.map((one) => shape("line", one, [one.ellipse])),
    classes.map(centre),
  );
}

axes.forEach((select, at) =>
  select.addEventListener("change", () => {
    // Choosing the other axis's feature swaps the two.
    if (select.value === axes[1 - at].value) axes[1 - at].value = chosen[at];
    load();
  }),
);
