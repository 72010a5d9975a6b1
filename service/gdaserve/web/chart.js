// What the charts share. Each is drawn at its real width, so that its text keeps its size on a phone.

import { fill, svg } from "./dom.js";
import { figure } from "./numbers.js";
import { scale } from "./scales.js";

const LETTER = 6.8; // pixels, roughly
const drawings = new WeakMap();
const resizing = new ResizeObserver((entries) =>
  requestAnimationFrame(() => {
    for (const { target } of entries) {
      const drawing = drawings.get(target);
      if (drawing && drawing.width !== target.clientWidth) show(target, drawing.draw);
    }
  }),
);

/** Keep `draw(width)` in `place`, or nothing. */
export function show(place, draw) {
  const width = place.clientWidth;
  drawings.set(place, { draw, width });
  resizing.observe(place);
  fill(place, draw && width > 0 ? draw(width) : null);
}

export function shorten(text, pixels) {
  const letters = [...text];
  const most = Math.floor(pixels / LETTER);
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

/** Axes for `across` and `upwards`, each `{ title, range, kind?, label? }`. `wrap(marks)` gives the chart. */
export function frame({ width, height, description, across, upwards }) {
  const plain = (tick) => figure(tick, 12);
  const [top, right, bottom] = [8, width - 10, height - 40];
  const y = scale(upwards.range, [bottom, top]);
  const levels = y.ticks(42).map((tick) => [y(tick), (upwards.label ?? plain)(tick)]);
  const left = 26 + LETTER * Math.max(2, ...levels.map(([, text]) => text.length));
  const x = scale(across.range, [left, right], across.kind);
  const longest = Math.max(4, ...x.ticks(50).map((tick) => plain(tick).length));
  const stations = x.ticks(LETTER * longest + 20).map((tick) => [x(tick), plain(tick)]);
  const middle = { "text-anchor": "middle" };
  const border = () =>
    svg("rect", { class: "frame", x: left, y: top, width: right - left, height: bottom - top });

  const wrap = (...marks) =>
    svg(
      "svg",
      { width, height, role: "img", "aria-label": description },
      levels.map(([at, text]) => [
        svg("line", { class: "grid", x1: left, x2: right, y1: at, y2: at }),
        svg("text", { x: left - 6, y: at + 4, "text-anchor": "end" }, text),
      ]),
      stations.map(([at, text]) => [
        svg("line", { class: "grid", x1: at, x2: at, y1: top, y2: bottom }),
        svg("text", { x: at, y: bottom + 16, ...middle }, text),
      ]),
      svg("text", { x: (left + right) / 2, y: height - 4, ...middle }, shorten(across.title, right - left)),
      svg(
        "text",
        { transform: `translate(10 ${(top + bottom) / 2}) rotate(-90)`, ...middle },
        shorten(upwards.title, bottom - top),
      ),
      border(),
      marks,
    );
  const path = (points) => `M${points.map(([a, b]) => `${x(a).toFixed(1)} ${y(b).toFixed(1)}`).join("L")}`;
  return { x, y, left, right, top, bottom, border, wrap, path };
}

/** Calls `onMove(x, y)` in the chart's pixels while a pointer drags over `place`, and `onRelease` after. */
export function onDrag(place, onMove, onRelease) {
  let pressed = false;
  let moved = false;
  const move = (event) => {
    const box = place.getBoundingClientRect();
    moved = true;
    onMove(event.clientX - box.left, event.clientY - box.top);
  };
  const release = () => {
    if (moved) onRelease();
    pressed = moved = false;
  };
  let origin;
  place.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    pressed = true;
    origin = event.clientX;
    place.setPointerCapture(event.pointerId);
    if (event.pointerType !== "touch") move(event);
  });
  place.addEventListener("pointermove", (event) => {
    // A finger may only be scrolling past, until it has gone sideways.
    if (pressed && (moved || Math.abs(event.clientX - origin) > 10)) move(event);
  });
  place.addEventListener("pointerup", (event) => {
    if (pressed) move(event);
    release();
  });
  place.addEventListener("pointercancel", release);
}
