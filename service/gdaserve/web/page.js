// The page at /: picks a model, and hands its card to the three sections.

import { modelPath, Refusal, request } from "./api.js";
import { showCard } from "./card.js";
import { showCase } from "./case.js";
import { byId, fill, options, setBusy } from "./dom.js";
import { showFile } from "./file.js";
import { Latest } from "./latest.js";
import { showPlane } from "./plane.js";
import { loadGlossary } from "./statistics.js";

const picker = byId("model");
const sections = byId("sections");
const loading = new Latest(byId("page-problem"));
let models = [];

async function showModel(signal) {
  setBusy(sections, (sections.inert = true));
  const card = await request(modelPath(picker.value), { query: { covariances: false }, signal });
  sections.hidden = false;
  setBusy(sections, (sections.inert = false));
  showCard(card);
  showPlane(card);
  showCase(card);
  showFile(card, models);
}

picker.addEventListener("change", () => {
  history.replaceState(null, "", `?${new URLSearchParams({ model: picker.value })}`);
  loading.run(showModel, { onRefusal: () => (sections.hidden = true) });
});

loading.run(async (signal) => {
  const [list] = await Promise.all([request("models", { signal }), loadGlossary()]);
  models = list.models;
  const names = models.map((model) => model.name);
  const wanted = new URLSearchParams(location.search).get("model");
  fill(picker, options(names));
  picker.value = wanted || (list.default ?? names[0]);
  byId("picker").hidden = false;
  if (!picker.value) throw new Refusal(`There is no model ${wanted}. Pick one above.`, { status: 404 });
  await showModel(signal);
});
