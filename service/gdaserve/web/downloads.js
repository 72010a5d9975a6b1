// The report and the predictions, under the threshold and the mappings on show.

import { byId, complain, el } from "./dom.js";
import { Latest } from "./latest.js";
import { upload } from "./upload.js";

const KEEP_BLOB = 60_000; // ms for the browser to start saving
const LONGEST_PART = 40; // so that a browser has no need to cut the threshold off a name

/** The page may have moved on by the time a download ends, so its name says how it was decided. */
function nameOf(file, purpose, options) {
  const cut = ["threshold", "threshold_log_odds"].find((name) => name in options);
  const parts = [
    file.name.replace(/(\.\w+)?(\.gz)?$/, ""),
    purpose.toLowerCase(),
    options.model ?? options.score,
    cut && options.positive,
  ];
  const short = parts.filter(Boolean).map((part) => part.slice(0, LONGEST_PART));
  return short.join("-") + (cut ? `-${cut}=${options[cut]}` : "");
}

function download(button, path, format, purpose) {
  const place = el("div");
  const fetching = new Latest(place);
  byId("download-problem").append(place);
  return (file, card, options) => {
    complain(place, null);
    button.disabled = !options;
    button.onclick = () =>
      fetching.run(async (signal) => {
        const how = { purpose, signal, asBlob: true, card: options.model && card };
        const blob = await upload(path, file, { ...options, format }, how);
        const href = URL.createObjectURL(blob);
        el("a", { href, download: `${nameOf(file, purpose, options)}.${format}` }).click();
        setTimeout(() => URL.revokeObjectURL(href), KEEP_BLOB);
      });
  };
}

const offerReport = download(byId("get-report"), "evaluate", "html", "Report");
const offerPredictions = download(byId("get-predictions"), "predict", "csv", "Predictions");

/** The options for /evaluate and for /predict. Without them, that download is not on offer. */
export function offerDownloads(file, card, reportOptions, predictOptions) {
  offerReport(file, card, reportOptions);
  offerPredictions(file, card, predictOptions);
}
