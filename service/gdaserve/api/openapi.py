"""FastAPI's OpenAPI document, with the served models' real names, features and examples added."""

import re
import zlib
from typing import Any, Literal
from weakref import WeakKeyDictionary

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, Field, create_model
from pydantic.json_schema import models_json_schema

from gdaserve.api.examples import bodies, shown_model
from gdaserve.api.middleware.keys import OPEN_PATHS
from gdaserve.api.problems import PROBLEM_JSON
from gdaserve.api.service import Service
from gdaserve.api.v2.schemas import InferRequest
from gdaserve.models.catalog import Catalog
from gdaserve.models.features import Feature
from gdaserve.models.model import Model
from gdaserve.operations.schemas import Measurement
from gdaserve.reports.wording import STATISTICS

Json = dict[str, Any]

_JSON, _REF = "application/json", "#/components/schemas/{model}"
_FILE = {
    "type": "string",
    "format": "binary",
    "description": "A table: CSV or other delimited text with a header, JSON Lines (an object on each line), "
    "xlsx, Parquet, or a file of SPSS, Stata or SAS. It may be gzipped.",
}
_KEY_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "header": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
}
_documents: WeakKeyDictionary[Catalog, Json] = WeakKeyDictionary()


def _ref(name: str) -> Json:
    return {"$ref": _REF.format(model=name)}


def json_body(*schemas: str) -> Json:
    """For the `openapi_extra` of a route that reads its body as it arrives."""
    schema = {"anyOf": [*map(_ref, schemas)]} if len(schemas) > 1 else _ref(schemas[0])
    return {"requestBody": {"required": True, "content": {_JSON: {"schema": schema}}}}


def table_body(envelope: str) -> Json:
    """The same for a table: JSON in any of its forms, or a file."""
    extra = json_body(envelope, "InstanceList", "NamedValues", "Columns")
    extra["requestBody"]["content"] |= {
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
        },
        "application/octet-stream": {"schema": _FILE},
    }
    return extra


def describe(app: FastAPI, service: Service) -> Json:
    catalog = service.catalog or service.install(service.load())
    if catalog not in _documents:
        document = get_openapi(
            title=app.title, version=app.version, description=app.description, routes=app.routes
        )
        schemas = document["components"]["schemas"]
        schemas |= _request_schemas(catalog)
        for unused in ("HTTPValidationError", "ValidationError"):
            schemas.pop(unused, None)
        _name_statistics(schemas)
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
    if _JSON in content:
        examples = enumerate(bodies(path, catalog).items(), 1)
        content[_JSON]["examples"] = {
            str(at): {"summary": title, "value": value} for at, (title, value) in examples
        }
    query = [each for each in operation.get("parameters", ()) if each["in"] == "query"]
    for parameter in query:
        _as_text_field(parameter, path, catalog)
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
            response["content"] = {PROBLEM_JSON: {"schema": _ref("Problem")}}


def _as_text_field(parameter: Json, path: str, catalog: Catalog) -> None:
    """A query has no null, and writes a mapping as text."""
    model, schema = shown_model(catalog), parameter["schema"].get("anyOf", [parameter["schema"]])[0]
    schema = parameter["schema"] = {"type": "string"} if schema.get("type") in (None, "object") else schema
    if parameter["name"] == "model":
        # Examples and not an enum, which a generated client would hold against a model that is added later.
        choices = {name: [name] if "items" in schema else name for name in catalog.models}
        default: Json = {"(the default)": [] if "items" in schema else ""} if catalog.default else {}
        parameter["examples"] = _examples(default | choices)
    elif parameter["name"] == "positive" and path == "/roc" and model.positive is None:
        parameter["example"] = model.classes[-1]


def _examples(values: Json) -> Json:
    return {name: {"summary": name, "value": value} for name, value in values.items()}


def _request_schemas(catalog: Catalog) -> Json:
    from gdaserve.api.bodies import schemas as forms  # nothing else needs them built

    requests: list[type[BaseModel]] = [forms.PredictRequest, forms.EvaluateRequest, forms.RocRequest]
    requests += [forms.InstanceList, forms.Columns, InferRequest]
    _, joined = models_json_schema([(each, "validation") for each in requests], ref_template=_REF)
    schemas: Json = joined["$defs"]
    for request in ("PredictRequest", "EvaluateRequest", "RocRequest"):
        for option in forms.PredictRequest.for_files if request == "PredictRequest" else ["encoding"]:
            if option != "columns":  # which is also a key of the split form
                del schemas[request]["properties"][option]
    # It means the same, but openapi-python-client writes code that fails for a bare array among the bodies.
    array = schemas["InstanceList"]
    array["allOf"] = [{key: array.pop(key) for key in ("type", "items")}]
    # After the row of any keys, so that a generated client needs none of them.
    shapes = schemas["PredictRequest"]["properties"]["instances"]["anyOf"][0]["items"]["anyOf"]
    for model in catalog.models.values():
        name = _row_name(model)
        fields: Json = {f"feature{at}": _field(feature) for at, feature in enumerate(model.inputs)}
        schemas[name] = create_model(
            name, __doc__=f"A row for {_as_text(model.name)}.", **fields
        ).model_json_schema()
        shapes.append(_ref(name))
    return schemas


def _row_name(model: Model) -> str:
    """It depends on the model's name alone, and is another for names that differ only in their signs."""
    words = "".join(map(str.capitalize, re.findall("[A-Za-z0-9]+", model.name)))
    is_plain = re.fullmatch("[a-z][a-z0-9]+(-[a-z][a-z0-9]+)*", model.name)
    return f"InstanceFor{words}" + ("" if is_plain else str(zlib.crc32(model.name.encode(errors="replace"))))


def _name_statistics(schemas: Json) -> None:
    """The answers hold them in a plain mapping, and the reports have their names and meanings."""
    schemas["Statistics"] = {
        "type": "object",
        "description": "Those that apply, by name. Most need a positive class.",
        "properties": {each.name: _ref("Metric") | {"description": each.meaning} for each in STATISTICS},
        "additionalProperties": _ref("Metric"),
    }
    for answer in ("Evaluation", "CardValidation"):
        fields = schemas[answer]["properties"]
        fields["by_class"]["additionalProperties"] = _ref("Statistics")
        for key in ("metrics", "macro"):
            fields[key] = _ref("Statistics") | {"description": fields[key]["description"]}


def _field(feature: Feature) -> tuple[Any, Any]:
    levels: Any = feature.levels
    if feature.pool:
        return str | None, Field(alias=feature.name, examples=list(levels))
    return Literal[levels] | None if levels else Measurement, Field(alias=feature.name)


def _as_text(text: str) -> str:
    """Descriptions are Markdown, in which a character reference is never markup."""
    return re.sub(r"[^A-Za-z0-9 ,-]", lambda match: f"&#{ord(match[0])};", text)


def _path_parameters(path: str, catalog: Catalog) -> list[Json]:
    model = shown_model(catalog)
    choices: Json = {
        "name": {
            "description": "The model's name.",
            "examples": _examples({each: each for each in (model.name, *catalog.models)}),
        },
        "version": {"description": "The model's version.", "example": model.version},
    }
    return [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}, **choice}
        for name, choice in choices.items()
        if f"{{{name}}}" in path
    ]
