"""Requests that succeed as they stand, made from the served models for the OpenAPI page."""

from typing import Any

from gdaserve.api.v2.inputs import tensors_of
from gdaserve.models.catalog import Catalog
from gdaserve.models.model import Model
from gdaserve.operations.options import PredictOptions

MOST_VALUES = 100


def shown_model(catalog: Catalog) -> Model:
    return catalog.default or next(iter(catalog.models.values()))


def bodies(path: str, catalog: Catalog) -> dict[str, Any]:
    """By their titles. None names a model, since that is chosen among the parameters."""
    model = shown_model(catalog)
    own, row = model.encoder.shown(model.example), _row_for_any_model(catalog)
    if path == "/predict":
        bare = {
            name: value
            for name, value in row.items()
            if name in own or name not in PredictOptions.model_fields
        }
        return {
            "By name": {"instances": [row]},
            f"As an array, with reasons, for {model.name}": {"explain": True, "instances": [[*own.values()]]},
            "One bare row": bare,
            "Columns": {name: [value] for name, value in bare.items()},
            "pandas' split form": {"columns": [*row], "data": [[*row.values()]]},
        }
    if path.endswith("/infer"):
        data = [[value] for value in own.values()] if model.encoder.texts else [[*own.values()]]
        pairs = zip(tensors_of(model.encoder, 1), data, strict=True)
        return {model.name: {"inputs": [{**tensor, "data": cells} for tensor, cells in pairs]}}
    models = [
        *catalog.models.values(),
        model,
    ]  # where they share a label column, the shown one's classes stay
    labelled = [
        row | {each.target: each.classes[at % len(each.classes)] for each in models if each.target not in own}
        for at in range(max(len(each.classes) for each in models))
    ]
    return {"The same row under each label": {"instances": labelled}}


def _row_for_any_model(catalog: Catalog) -> dict[str, float | str]:
    """A model passes over the keys that it does not need."""
    model = shown_model(catalog)
    row = model.encoder.shown(model.example)
    for other in catalog.models.values():
        if len(row.keys() | other.features) <= MOST_VALUES:
            row |= other.encoder.shown(other.example) | row
    return row
