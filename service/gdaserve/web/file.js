// Judging a file: which requests are made, and when.

import { checkVersion } from "./api.js";
import { compareOn, offerModels } from "./compare.js";
import { byId, fill, notes, setBusy } from "./dom.js";
import { offerDownloads } from "./downloads.js";
import { offerSample, onFile } from "./drop.js";
import { Latest } from "./latest.js";
import {
  closeMapping,
  columnOptions,
  labelOptions,
  mapFor,
  offerMapping,
  onMapping,
  resetMapping,
} from "./mapping.js";
import { count, whole } from "./numbers.js";
import { allStatistics, headline, whenOpen } from "./statistics.js";
import { onSubject, subject, subjectsFor } from "./subject.js";
import { hideThreshold, settleThreshold, showThreshold } from "./threshold.js";
import { upload } from "./upload.js";

const KEY_PAUSE = 250; // ms; a held arrow key should not send the file at every step
const panel = byId("evaluation");
const opening = new Latest(byId("file-problem"));
const tracing = new Latest(byId("curve-problem"));
const refreshing = new Latest(byId("statistics-problem"));
let card;
let file = null;

export function showFile(next, models) {
  card = next;
  offerSample(card.sample_file);
  mapFor(card);
  subjectsFor(card);
  offerModels(card, models);
  if (file) judge();
}

function judge() {
  for (const requests of [opening, tracing, refreshing]) requests.stop();
  byId("job").hidden = false;
  panel.hidden = true;
  hideThreshold();
  closeMapping();
  const judged = subject(card);
  const forModel = Boolean(judged?.model);
  const reading = judged && {
    ...judged,
    ...columnOptions(forModel ? card.features : [judged.score], { forModel }),
  };
  const labelled = judged && { ...reading, ...labelOptions() };
  // Predictions need no labels, so they are on offer even for a file that cannot be judged.
  const offer = (cut) =>
    offerDownloads(file, card, cut && { ...labelled, ...cut }, forModel && { ...reading, ...cut });
  offer(null);
  compareOn(file, judged);
  if (!judged) return;

  async function evaluate(cut, signal) {
    const evaluation = await upload(
      "evaluate",
      file,
      { ...labelled, ...cut },
      { purpose: "Statistics", signal },
    );
    if (forModel) checkVersion(evaluation.model.version, card);
    showEvaluation(evaluation);
    return evaluation;
  }

  function onMove(cut) {
    refreshing.stop();
    setBusy(panel, true);
    offer(cut);
  }

  function onRelease(cut) {
    const work = async (signal) => settleThreshold(await evaluate(cut, signal));
    refreshing.run(work, { delay: KEY_PAUSE, onRefusal: () => (panel.hidden = true) });
  }

  async function trace(evaluation, signal) {
    const roc = await upload("roc", file, labelled, { purpose: "ROC curve", signal });
    if (forModel) checkVersion(roc.curves[0].version, card);
    showThreshold(roc, evaluation, { onMove, onRelease });
  }

  opening.run(
    async (signal) => {
      // A model has a rule of its own to start from. A column has to get its threshold from the curve.
      if (forModel) {
        const evaluation = await evaluate({}, signal);
        offer({});
        if (evaluation.positive !== null) tracing.run((later) => trace(evaluation, later));
      } else {
        await trace(null, signal);
      }
    },
    { onRefusal: (problem) => offerMapping(problem, forModel ? card.features : []) },
  );
}

function showEvaluation(evaluation) {
  const { used, incomplete, skipped, atypical } = evaluation.rows;
  fill(
    byId("evaluation-rows"),
    `${count(used, "row")} used, of which ${whole(incomplete)} incomplete and ${whole(atypical)} atypical; `,
    `${whole(skipped)} skipped. Intervals are 95%.`,
    evaluation.positive === null && " Choose a class of interest for a threshold and a ROC curve.",
  );
  fill(byId("evaluation-notes"), notes(evaluation.notes));
  fill(byId("evaluation-figures"), headline(evaluation, 7));
  // With more than two classes, the whole table is the first thing to look at.
  byId("evaluation-details").open ||= panel.hidden && evaluation.positive === null;
  whenOpen(byId("evaluation-details"), byId("evaluation-statistics"), () => allStatistics(evaluation));
  panel.hidden = false;
  setBusy(panel, false);
}

onFile((chosen) => {
  file = chosen;
  resetMapping();
  judge();
});
onMapping(judge);
onSubject(judge);
