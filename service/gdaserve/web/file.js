// The file section: which requests are made, and when.

import { hideComparison, offerModels, showComparison } from "./compare.js";
import { byId, fill, notes, reveal, setBusy } from "./dom.js";
import { offerDownloads } from "./downloads.js";
import { offerSample, onFile } from "./drop.js";
import { showEvaluation } from "./evaluation.js";
import { curveOptions, evaluateOptions, job, predictOptions, takeCard, takeFile } from "./job.js";
import { Latest } from "./latest.js";
import { isMissing, offerMapping, onMapping, showMapping } from "./mapping.js";
import { showPredictions } from "./predictions.js";
import { onSubject, showSubject } from "./subject.js";
import { showSubgroupCurves } from "./subgroups.js";
import { hideThreshold, onThreshold, settleThreshold, showThreshold } from "./threshold.js";
import { upload } from "./upload.js";

const KEY_PAUSE = 250; // ms; a held arrow key should not send the file at every step
const NEEDS_LABELS = "Judging a column needs labels. For predictions, set “Judge” to “the model”.";
const answers = [byId("evaluation"), byId("predictions")];
const opening = new Latest(byId("file-problem"));
const tracing = new Latest(byId("curve-problem"));
const refreshing = new Latest(byId("statistics-problem"));

export function showFile(card, list) {
  takeCard(card);
  offerSample(card.sample_file);
  offerModels(list.models);
  showSubject(list);
  if (job.file) judge({ inView: false });
}

const hideAnswers = () => answers.forEach((panel) => (panel.hidden = true));

/** Start afresh from the state. With `inView`, the page scrolls to the result or the refusal. */
function judge({ inView }) {
  const bringIntoView = (id) => inView && reveal(byId(id));
  for (const requests of [opening, tracing, refreshing]) requests.stop();
  job.found = null;
  byId("job").hidden = false;
  fill(byId("file-notes"));
  hideAnswers();
  hideThreshold();
  hideComparison();
  showSubgroupCurves(null);
  showMapping();
  offerDownloads();
  if (job.subject.isColumn && !job.subject.score) return bringIntoView("subject");

  async function open(signal) {
    await (job.subject.isColumn ? openColumn(signal) : openModel(signal));
    offerDownloads();
    bringIntoView("result");
    if (!job.found.isLabelled) return;
    showComparison();
    if (job.subject.isColumn || job.found.positive === null) return;
    tracing.run(async (later) => {
      showCurve(await trace(later));
      bringIntoView("result");
    });
  }

  opening.run(open, {
    onRefusal: (problem) => {
      offerMapping(problem, job.subject.isColumn ? [] : job.card.features);
      if (job.subject.isColumn && lacksLabels(problem)) byId("file-problem").append(NEEDS_LABELS);
      bringIntoView("asking");
    },
  });
}

/** A model has a rule to start from, and without labels it can still predict. */
async function openModel(signal) {
  const isLabelled = await evaluate(signal).then(
    () => true,
    (error) => (lacksLabels(error.problem ?? {}) ? false : Promise.reject(error)),
  );
  if (!isLabelled) await predict(signal);
  job.found = { isLabelled, positive: job.subject.positive || null };
  if (job.found.positive !== null) showThreshold(null);
}

/** A label column that the user has named is missed, not done without. */
function lacksLabels(problem) {
  if (job.mapping.target) return false;
  return isMissing(problem, job.card.training.target);
}

/** A column has to get its first threshold from the curve. */
async function openColumn(signal) {
  const roc = await trace(signal);
  job.found = { isLabelled: true, positive: roc.positive };
  showCurve(roc);
  refresh(0);
}

const trace = (signal) =>
  upload("roc", { ...curveOptions(), bands: job.subject.bands || null }, { purpose: "ROC curve", signal });

function showCurve(roc) {
  showNotes(roc.notes, roc.curves[0].auc, roc.curves[0].overlap);
  showThreshold(roc.curves[0]);
  showSubgroupCurves(roc);
}

/** The notes warn of an AUC below that of guessing, a file unlike the training data, or rows from it. */
function showNotes(texts, auc, overlap) {
  const isUnlike = job.mapping.allow_atypical && !job.subject.isColumn;
  fill(byId("file-notes"), notes(texts, { isWarning: isUnlike || overlap > 0 || (auc?.value ?? 1) < 0.5 }));
}

async function evaluate(signal) {
  const evaluation = await upload("evaluate", evaluateOptions(), { purpose: "Statistics", signal });
  if (!job.found) showNotes(evaluation.notes, null, evaluation.overlap);
  showEvaluation(evaluation);
  settleThreshold(evaluation);
}

async function predict(signal) {
  const options = { ...predictOptions(), format: "csv" };
  const answer = await upload("predict", options, { purpose: "Predictions", signal, asFile: true });
  await showPredictions(answer.blob, signal);
  showNotes(answer.notes);
}

function refresh(delay) {
  function onRefusal() {
    hideAnswers();
    reveal(byId("statistics-problem")); // on a phone it is two screens below the threshold
  }
  refreshing.run(job.found.isLabelled ? evaluate : predict, { delay, onRefusal });
}

onThreshold({
  onMove() {
    refreshing.stop();
    for (const panel of answers) setBusy(panel, true);
  },
  onRelease: () => refresh(KEY_PAUSE),
});
onFile((file) => {
  takeFile(file);
  showSubject();
  judge({ inView: true });
});
onMapping(() => judge({ inView: true }));
onSubject(judge);
