"""Metrics of the models being served. They are read at each scrape, so none outlives its model."""

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from gdaserve.models.catalog import Catalog


def describe(catalog: Catalog | None) -> list[Metric]:
    info = GaugeMetricFamily(
        "gdaserve_model_info", "A model being served.", labels=["model", "version", "kind"]
    )
    rows = GaugeMetricFamily(
        "gdaserve_model_training_rows", "The rows that a model was fitted on.", labels=["model", "version"]
    )
    for model in catalog.models.values() if catalog else ():
        info.add_metric([model.name, model.version, model.kind], 1)
        if model.counts is not None:
            rows.add_metric([model.name, model.version], int(model.counts.sum()))
    return [info, rows]
