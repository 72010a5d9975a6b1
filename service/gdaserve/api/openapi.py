"""The OpenAPI document, with the served models' real names and features. It is made when first asked for."""

import re
from functools import lru_cache
from importlib.metadata import version
from typing import Any

import orjson
from fastapi import APIRouter, Response
from fastapi.openapi.utils import get_openapi
from pydantic import Field, create_model
from pydantic.json_schema import models_json_schema

from gdaserve.api.endpoints import ENDPOINTS, Endpoint
from gdaserve.api.problems import PROBLEM_JSON, Problem, V2Error
from gdaserve.api.replies import JSON
from gdaserve.api.v2.schemas import InferRequest
from gdaserve.models.folder import Catalog
from gdaserve.models.model import Model
from gdaserve.operations.schemas import Id, Measurement, PredictRequest

Json = dict[str, Any]

DESCRIPTION = """Gaussian classifiers: LDA, QDA and their relatives.

An option may be a query parameter, a form field beside the file, or a key of the JSON body. One that is
unknown, does not apply, or is given twice with two values is refused. A file is the form field `file` or the
raw body: delimited text (gzipped or not), xlsx or Parquet."""

_ERRORS = {
    400: "The request cannot be read.",
    401: "Keys are set, and the request has no valid one.",
    404: "There is no such model.",
    408: "The body came too slowly.",
    413: "The request is past a limit.",
    415: "The Content-Encoding is not supported.",
    422: "The request can be read, but not answered.",
    500: "The service failed.",
    503: "The service is busy. Retry-After says when to try again.",
}
_REF = "#/components/schemas/{model}"
_BINARY = {"type": "string", "format": "binary"}
_KEY_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "header": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
}


@lru_cache(maxsize=1)
def document(catalog: Catalog, root_path: str, keys_required: bool) -> bytes:
    router = APIRouter()
    for endpoint in ENDPOINTS:
        router.add_api_route(
            endpoint.path,
            lambda: None,
            methods=[endpoint.method],
            operation_id=endpoint.name,
            summary=endpoint.summary,
            tags=[endpoint.tag],
            response_class=Response,
            responses=_responses(endpoint),
        )
    schema = get_openapi(
        title="gdaserve",
        version=version("gdaserve"),
        description=DESCRIPTION,
        routes=router.routes,
        servers=[{"url": root_path}] if root_path else None,
    )
    schema["components"]["schemas"] |= _request_schemas(catalog)
    for endpoint in ENDPOINTS:
        operation = schema["paths"][endpoint.path][endpoint.method.lower()]
        operation["parameters"] = _path_parameters(endpoint, catalog) + _query_parameters(endpoint, catalog)
        if content := _bodies(endpoint, catalog):
            operation["requestBody"] = {"required": True, "content": content}
        for status, response in operation["responses"].items():
            if status == "200":
                for media_type in endpoint.formats:
                    is_text = media_type.startswith("text/")
                    response.setdefault("content", {})[media_type] = {
                        "schema": {"type": "string"} if is_text else _BINARY
                    }
            elif not endpoint.path.startswith("/v2"):
                response["content"] = {PROBLEM_JSON: response["content"][JSON]}
        if keys_required and not endpoint.is_open:
            operation["security"] = [{name: []} for name in _KEY_SCHEMES]
    if keys_required:
        schema["components"]["securitySchemes"] = _KEY_SCHEMES
    return orjson.dumps(schema)


def _responses(endpoint: Endpoint) -> dict[int | str, Json]:
    error = V2Error if endpoint.path.startswith("/v2") else Problem
    statuses = sorted([*endpoint.errors, *([] if endpoint.is_open else [401]), 500])
    return {
        200: {"description": f"{endpoint.summary.rstrip('?')}.", "model": endpoint.response},
        **{status: {"description": _ERRORS[status], "model": error} for status in statuses},
    }


def _request_schemas(catalog: Catalog) -> Json:
    _, joined = models_json_schema(
        [(PredictRequest, "validation"), (InferRequest, "validation")], ref_template=_REF
    )
    schemas: Json = joined["$defs"]
    properties = schemas["PredictRequest"]["properties"]
    for option in ("columns", "allow_atypical", "encoding"):
        properties.pop(option)
    properties["model"]["anyOf"][0] = {"type": "string", "enum": list(catalog.models)}
    by_features: dict[tuple[str, ...], list[str]] = {}
    for model in catalog.models.values():
        by_features.setdefault(model.features, []).append(model.name)
    shapes = properties["instances"]["items"]["anyOf"]
    shapes.pop()  # an object with any keys gives way to the real ones
    for number, (features, models) in enumerate(by_features.items(), 1):
        name = f"Instance{number}"
        fields: Json = {} if "id" in features else {"id": (Id, None)}
        fields |= {f"feature{at}": (Measurement, Field(alias=feature)) for at, feature in enumerate(features)}
        instance = create_model(name, __doc__=f"A row for {_as_text(', '.join(models))}.", **fields)
        schemas[name] = instance.model_json_schema()
        shapes.append({"$ref": _REF.format(model=name)})
    return schemas


def _as_text(text: str) -> str:
    """Descriptions are Markdown, in which a character reference is never markup."""
    return re.sub(r"[^A-Za-z0-9 ,-]", lambda match: f"&#{ord(match[0])};", text)


def _shown_model(catalog: Catalog) -> Model:
    return catalog.default or next(iter(catalog.models.values()))


def _path_parameters(endpoint: Endpoint, catalog: Catalog) -> list[Json]:
    model = _shown_model(catalog)
    choices = {
        "name": {"schema": {"type": "string", "enum": list(catalog.models)}, "example": model.name},
        "version": {"schema": {"type": "string"}, "example": model.version},
    }
    return [
        {"name": name, "in": "path", "required": True, **choice}
        for name, choice in choices.items()
        if f"{{{name}}}" in endpoint.path
    ]


def _query_parameters(endpoint: Endpoint, catalog: Catalog) -> list[Json]:
    """Options are listed for the query alone: Swagger UI fills form fields with placeholders."""
    if endpoint.options is None:
        return []
    model = _shown_model(catalog)
    parameters = []
    for name, field in endpoint.options.model_json_schema()["properties"].items():
        schema = field["anyOf"][0]
        if schema.get("type") in (None, "object"):  # a mapping, which a query writes as text
            schema = {"type": "string"}
        parameter = {"name": name, "in": "query", "description": field["description"], "schema": schema}
        if name == "model":
            schema.get("items", schema)["enum"] = list(catalog.models)
            if catalog.default is None and endpoint.body is None:
                parameter["example"] = [model.name] if "items" in schema else model.name
        elif name == "positive" and endpoint.path == "/roc" and model.positive is None:
            parameter["example"] = model.classes[-1]
        parameters.append(parameter)
    return sorted(parameters, key=lambda parameter: parameter["name"] not in ("model", "format"))


def _bodies(endpoint: Endpoint, catalog: Catalog) -> Json:
    content: Json = {}
    if endpoint.body:
        examples = _predict_examples(catalog) if endpoint.body is PredictRequest else _infer_examples(catalog)
        content[JSON] = {
            "schema": {"$ref": _REF.format(model=endpoint.body.__name__)},
            "examples": {name: {"summary": name, "value": value} for name, value in examples.items()},
        }
    if endpoint.takes_file:
        form = {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}
        content["multipart/form-data"] = {"schema": form}
        content["application/octet-stream"] = {"schema": _BINARY}
    return content


def _predict_examples(catalog: Catalog) -> Json:
    shown = _shown_model(catalog)
    examples: Json = {
        f"{model.name}: by name": {
            "model": model.name,
            "instances": [dict(zip(model.features, model.example.tolist(), strict=True))],
        }
        for model in [shown, *catalog.models.values()]
    }
    examples[f"{shown.name}: as an array, with reasons"] = {
        "model": shown.name,
        "explain": True,
        "instances": [shown.example.tolist()],
    }
    return examples


def _infer_examples(catalog: Catalog) -> Json:
    model = _shown_model(catalog)
    shape = [1, len(model.features)]
    return {
        model.name: {
            "inputs": [
                {"name": "features", "shape": shape, "datatype": "FP64", "data": model.example.tolist()}
            ]
        }
    }
