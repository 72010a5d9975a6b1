"""FastAPI's OpenAPI document, with the served models' real names, features and examples added."""

import re
from typing import Any, Literal
from weakref import WeakKeyDictionary

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, Field, create_model
from pydantic.json_schema import models_json_schema

from gdaserve.api.middleware.keys import OPEN_PATHS
from gdaserve.api.problems import PROBLEM_JSON
from gdaserve.api.service import Service
from gdaserve.api.v2.inputs import tensors_of
from gdaserve.api.v2.schemas import InferRequest
from gdaserve.models.features import Feature
from gdaserve.models.folder import Catalog
from gdaserve.models.model import Model
from gdaserve.operations.schemas import Id, Measurement, PredictRequest

Json = dict[str, Any]

_JSON, _REF = "application/json", "#/components/schemas/{model}"
_BINARY = {"type": "string", "format": "binary"}
_KEY_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "header": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
}
_documents: WeakKeyDictionary[Catalog, Json] = WeakKeyDictionary()


def request_body(schema: type[BaseModel] | None = None, *, file: bool = False) -> Json:
    """For the `openapi_extra` of a route that reads its body as it arrives."""
    content: Json = {_JSON: {"schema": {"$ref": _REF.format(model=schema.__name__)}}} if schema else {}
    if file:
        form = {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}
        content |= {"multipart/form-data": {"schema": form}, "application/octet-stream": {"schema": _BINARY}}
    return {"requestBody": {"required": True, "content": content}}


def describe(app: FastAPI, service: Service) -> Json:
    catalog = service.catalog or service.install(service.load())
    if catalog not in _documents:
        document = get_openapi(
            title=app.title, version=app.version, description=app.description, routes=app.routes
        )
        schemas = document["components"]["schemas"] = document["components"]["schemas"] | _request_schemas(
            catalog
        )
        for unused in ("HTTPValidationError", "ValidationError"):
            schemas.pop(unused, None)
        for path, operations in document["paths"].items():
            for operation in operations.values():
                _complete(path, operation, catalog)
                if service.keys and path not in OPEN_PATHS:
                    operation["security"] = [{name: []} for name in _KEY_SCHEMES]
                    document["components"]["securitySchemes"] = _KEY_SCHEMES
        _documents[catalog] = document
    return _documents[catalog]


def _complete(path: str, operation: Json, catalog: Catalog) -> None:
    content = operation.get("requestBody", {}).get("content", {})
    if _JSON in content and path.endswith(("/predict", "/infer")):
        examples = _predict_examples(catalog) if path == "/predict" else _infer_examples(catalog)
        content[_JSON]["examples"] = {
            name: {"summary": name, "value": value} for name, value in examples.items()
        }
    query = [each for each in operation.get("parameters", ()) if each["in"] == "query"]
    for parameter in query:
        _as_text_field(parameter, path, catalog, needs_model=catalog.default is None and _JSON not in content)
    query.sort(key=lambda parameter: parameter["name"] not in ("model", "format"))
    ours = {each["name"]: each for each in _path_parameters(path, catalog)}
    others = [
        each for each in operation.get("parameters", ()) if each["in"] != "query" and each["name"] not in ours
    ]
    operation["parameters"] = [*ours.values(), *others, *query]
    if path.startswith("/v2"):
        operation["responses"].pop("422", None)
        return
    for status, response in operation["responses"].items():
        if status >= "400":
            response["content"] = {PROBLEM_JSON: {"schema": {"$ref": _REF.format(model="Problem")}}}


def _as_text_field(parameter: Json, path: str, catalog: Catalog, needs_model: bool) -> None:
    """A query has no null, and writes a mapping as text."""
    model, schema = _shown_model(catalog), parameter["schema"].get("anyOf", [parameter["schema"]])[0]
    schema = parameter["schema"] = {"type": "string"} if schema.get("type") in (None, "object") else schema
    if parameter["name"] == "model":
        schema.get("items", schema)["enum"] = list(catalog.models)
        if needs_model:
            parameter["example"] = [model.name] if "items" in schema else model.name
    elif parameter["name"] == "positive" and path == "/roc" and model.positive is None:
        parameter["example"] = model.classes[-1]


def _request_schemas(catalog: Catalog) -> Json:
    _, joined = models_json_schema(
        [(PredictRequest, "validation"), (InferRequest, "validation")], ref_template=_REF
    )
    schemas: Json = joined["$defs"]
    properties = schemas["PredictRequest"]["properties"]
    for option in PredictRequest.for_files:
        properties.pop(option)
    properties["model"]["anyOf"][0] = {"type": "string", "enum": list(catalog.models)}
    by_features: dict[tuple[Feature, ...], list[str]] = {}
    for model in catalog.models.values():
        by_features.setdefault(tuple(each._replace(aliases=()) for each in model.inputs), []).append(
            model.name
        )
    shapes = properties["instances"]["items"]["anyOf"]
    del shapes[-1], schemas["NamedValues"]  # an object with any keys gives way to the real ones
    for number, (features, models) in enumerate(by_features.items(), 1):
        name = f"Instance{number}"
        fields: Json = {} if any(each.name == "id" for each in features) else {"id": (Id, None)}
        fields |= {f"feature{at}": _field(feature) for at, feature in enumerate(features)}
        instance = create_model(name, __doc__=f"A row for {_as_text(', '.join(models))}.", **fields)
        schemas[name] = instance.model_json_schema()
        shapes.append({"$ref": _REF.format(model=name)})
    return schemas


def _field(feature: Feature) -> tuple[Any, Any]:
    levels: Any = feature.levels
    if feature.pool:
        return str | None, Field(alias=feature.name, examples=list(levels))
    return Literal[levels] | None if levels else Measurement, Field(alias=feature.name)


def _as_text(text: str) -> str:
    """Descriptions are Markdown, in which a character reference is never markup."""
    return re.sub(r"[^A-Za-z0-9 ,-]", lambda match: f"&#{ord(match[0])};", text)


def _shown_model(catalog: Catalog) -> Model:
    return catalog.default or next(iter(catalog.models.values()))


def _path_parameters(path: str, catalog: Catalog) -> list[Json]:
    model = _shown_model(catalog)
    choices = {
        "name": {"schema": {"type": "string", "enum": list(catalog.models)}, "example": model.name},
        "version": {"schema": {"type": "string"}, "example": model.version},
    }
    return [
        {"name": name, "in": "path", "required": True, **choice}
        for name, choice in choices.items()
        if f"{{{name}}}" in path
    ]


def _predict_examples(catalog: Catalog) -> Json:
    shown = _shown_model(catalog)
    examples: Json = {
        f"{model.name}: by name": {
            "model": model.name,
            "instances": [model.encoder.shown(model.example)],
        }
        for model in [shown, *catalog.models.values()]
    }
    examples[f"{shown.name}: as an array, with reasons"] = {
        "model": shown.name,
        "explain": True,
        "instances": [list(shown.encoder.shown(shown.example).values())],
    }
    return examples


def _infer_examples(catalog: Catalog) -> Json:
    model = _shown_model(catalog)
    values, inputs = list(model.encoder.shown(model.example).values()), tensors_of(model.encoder, 1)
    data = [[value] for value in values] if model.encoder.texts else [values]
    return {
        model.name: {"inputs": [{**each, "data": cells} for each, cells in zip(inputs, data, strict=True)]}
    }
