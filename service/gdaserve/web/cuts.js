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

/** The model's own rule. With more than two classes and no threshold, it is no single cut. */
export function ownCut({ confusion: { classes, tp, fp }, basis: { decision }, positive }) {
  const own = { options: {}, tp, fp };
  if (decision?.threshold !== undefined) {
    const { threshold: posterior, threshold_log_odds: score = Math.log(posterior / (1 - posterior)) } = decision;
    return { ...own, score, posterior };
  }
  if (classes.length > 2) return { ...own, score: null, posterior: null, byCosts: Boolean(decision) };
  const odds = decision ? decision.costs[classes.find((name) => name !== positive)] / decision.costs[positive] : 1;
  return { ...own, score: Math.log(odds), posterior: odds / (1 + odds) };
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
