// The thresholds that a curve offers. A cut is `{ options, score, posterior, tp, fp }`: what to send to the
// service, where it lies on the histogram's axis, and how many positive and negative rows it calls positive.

/** A cut for each point that a threshold reaches, by rising threshold. */
export function cutsOf({ points, positives, negatives, source, direction }) {
  const isModel = source === "model";
  // Posteriors round to 0 and 1 where log-odds still tell rows apart.
  const option = isModel ? "threshold_log_odds" : "threshold";
  const cuts = points[option]
    .map((score, at) => ({
      options: { [option]: score },
      score,
      posterior: isModel ? points.threshold[at] : null,
      tp: Math.round(points.tpr[at] * positives),
      fp: Math.round(points.fpr[at] * negatives),
    }))
    .filter((cut) => cut.score !== null);
  return direction === "higher" ? cuts.reverse() : cuts;
}

/** With more than two classes the most probable one is predicted, which is no single cut. */
export function ownCut({ confusion: { classes, tp, fp } }) {
  return {
    options: {},
    tp,
    fp,
    ...(classes.length === 2 ? { score: 0, posterior: 0.5 } : { score: null, posterior: null }),
  };
}

/** A threshold as typed: a posterior for a model. Its counts are unknown until the service has given them. */
export function typedCut(curve, value) {
  const options = { threshold: value };
  if (curve.source === "column") return { options, score: value, posterior: null };
  return { options, score: Math.log(value / (1 - value)), posterior: value };
}

export function nearest(cuts, distance) {
  return cuts.reduce((best, cut) => (distance(cut) < distance(best) ? cut : best));
}
