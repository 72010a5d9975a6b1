// From values to pixels, and the round values to mark on an axis.

const WARPS = { linear: (value) => value, log: Math.log, symlog: Math.asinh };

function evenTicks(start, end, wanted) {
  const rough = end / wanted - start / wanted;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * ([1, 2, 5].find((times) => times * unit >= rough * 0.999) ?? 10);
  const first = Math.ceil(start / step);
  return Array.from({ length: wanted + 2 }, (_, at) => (first + at) * step + 0).filter((tick) => tick <= end);
}

function powerTicks(start, end, kind) {
  const exponent = (value) => Math.floor(Math.log10(value));
  const least = kind === "log" ? exponent(start) : 0;
  const most = exponent(Math.max(-start, end));
  const powers = Array.from({ length: most - least + 1 }, (_, at) => Number(`1e${least + at}`));
  const between = powers.length > 4 ? [] : powers.flatMap((power) => [2 * power, 5 * power]);
  const ticks = kind === "log" ? [...powers, ...between] : [0, ...powers.flatMap((power) => [power, -power])];
  return ticks.filter((tick) => start <= tick && tick <= end);
}

/** A function from [start, end] to the pixels [from, to], with `ticks(gap)` at least `gap` pixels apart. */
export function scale([start, end], [from, to], kind = "linear") {
  const half = (value) => WARPS[kind](value) / 2; // a difference of halves cannot overflow
  const place = (value) => from + ((half(value) - half(start)) / (half(end) - half(start))) * (to - from);
  place.ticks = (gap) => {
    let ticks = kind === "linear" ? [] : powerTicks(start, end, kind);
    if (ticks.length < 3) ticks = evenTicks(start, end, Math.max(2, Math.floor(Math.abs(to - from) / gap)));
    const kept = [];
    for (const tick of ticks) {
      if (kept.every((other) => Math.abs(place(other) - place(tick)) >= gap * 0.8)) kept.push(tick);
    }
    return kept;
  };
  return place;
}
