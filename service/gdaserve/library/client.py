"""The same calls as on a local model, answered by a running service."""

import io
import json
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx
import pandas as pd

from gdaserve import errors
from gdaserve.library.objects import Card, Evaluation, Roc
from gdaserve.library.tabular import Table, as_frame, checked_options, in_python
from gdaserve.operations.options import CurveOptions, EvaluateOptions, Options, PredictOptions, RocOptions
from gdaserve.reports.cells import GUARD
from gdaserve.reports.wording import about
from gdaserve.tables.frames import Frame

_TEXT_COLUMNS = ("id", "class", "missing", "atypical_features")
_INPUT_ERRORS: list[type[errors.GdaserveError]] = [*errors.InputError.__subclasses__(), errors.InputError]
_ERRORS = {kind.code: kind for kind in _INPUT_ERRORS}


class Client:
    """A service at `url`. Further arguments, such as `timeout` or `verify`, go to `httpx.Client`."""

    def __init__(self, url: str, api_key: str | None = None, **settings: Any) -> None:
        settings.setdefault("timeout", httpx.Timeout(600, connect=10))
        try:
            self._http = httpx.Client(base_url=url, **settings)
        except httpx.InvalidURL as error:
            raise errors.ServiceError(f"The address is not valid: {error}.", "check it") from None
        if api_key and not (api_key.strip().isprintable() and api_key.isascii()):
            raise errors.ServiceError("The API key has characters that a header cannot hold.", "check it")
        if api_key:
            self._http.headers["x-api-key"] = api_key.strip()

    def models(self) -> list[str]:
        return [model["name"] for model in self._ask("models").json()["models"]]

    def model(self, name: str | None = None) -> "RemoteModel":
        """Without a name, the service's default model."""
        return RemoteModel(self, name)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @in_python()
    def _ask(
        self, path: str, options: Options | None = None, table: pd.DataFrame | Path | None = None, **more: Any
    ) -> httpx.Response:
        given = (options.model_dump(exclude_none=True) if options else {}) | more
        query = {
            name: json.dumps(value) if isinstance(value, Mapping) else value for name, value in given.items()
        }
        file_path = table if isinstance(table, Path) else None
        with errors.in_file(file_path), file_path.open("rb") if file_path else nullcontext() as file:
            content = file or (None if table is None else Frame(table).to_parquet())
            try:
                response = self._http.request(
                    "GET" if table is None else "POST", path, params=query, content=content
                )
            except httpx.HTTPError as error:
                raise errors.ServiceError(
                    f"The service gave no answer: {error!r}.", "check its address"
                ) from error
            if response.status_code != 200:
                raise _refusal(response)
        return response


class RemoteModel:
    def __init__(self, client: Client, name: str | None) -> None:
        self._ask, self.name = client._ask, name

    @property
    def card(self) -> Card:
        if not (name := self.name or self._ask("models").json()["default"]):
            raise errors.InputError("There is no default model.", "name one")
        return Card(**self._ask(f"models/{quote(name, safe='')}", covariances=False).json())

    def predict(self, table: Table, **options: Any) -> pd.DataFrame:
        frame = as_frame(table, None if isinstance(table, pd.DataFrame | str | Path) else self.card.features)
        response = self._ask(
            "predict", checked_options(PredictOptions, options, model=self.name), frame, format="csv"
        )
        result = _from_csv(response.content)
        result.attrs["notes"] = json.loads(response.headers.get("x-notes", "[]"))
        result.attrs["decision"] = json.loads(response.headers.get("x-decision", "null"))
        return result if isinstance(frame, Path) else result.set_axis(frame.index)

    def evaluate(self, table: Table, **options: Any) -> Evaluation:
        """Its report has no plots, since the rows' scores stay on the service."""
        checked = checked_options(EvaluateOptions, options)
        named = {"model": self.name} if self.name else {}
        if named and checked.given("score", "predicted"):  # the model only supplies the defaults
            card = self.card
            lent = {"target": card.training.target, "positive": card.positive}
            named = {key: value for key, value in lent.items() if value and not checked.given(key)}
        answer = self._ask("evaluate", checked, frame := as_frame(table), **named).json()
        described = self.card.model_dump() if answer["model"] else None
        return Evaluation.of(
            answer, list, about(described, frame.name if isinstance(frame, Path) else None, checked)
        )

    def roc(self, table: Table | None = None, **options: Any) -> Roc:
        """Without a table, the curve of the model's own validation."""
        schema = CurveOptions if table is None else RocOptions
        checked = checked_options(schema, options, model=self.name or self.card.name)
        return Roc(**self._ask("roc", checked, None if table is None else as_frame(table)).json())

    def __repr__(self) -> str:
        return f"<gdaserve remote model {self.name or 'default'!r}>"


def _from_csv(content: bytes) -> pd.DataFrame:
    frame = pd.read_csv(io.BytesIO(content), dtype="str", keep_default_na=False, na_values=[""])
    for name, cells in frame.items():
        if name in _TEXT_COLUMNS:
            frame[name] = cells.str.replace(GUARD, "", regex=True)
        else:  # not every release of read_csv keeps a number's last digit
            frame[name] = cells == "true" if name == "atypical" else cells.astype(float)
    return frame.fillna({"missing": "", "atypical_features": ""})


def _refusal(response: httpx.Response) -> errors.GdaserveError:
    """The exception that the same call would have raised here."""
    if response.headers.get("content-type") != "application/problem+json":
        return errors.ServiceError(
            f"The answer (HTTP {response.status_code}) is not the service's.", "check its address"
        )
    problem = response.json()
    if response.status_code == 401:
        problem["remedies"] = [{"action": "give the client a valid `api_key`"}]
    error = _ERRORS.get(problem["code"], errors.ServiceError)(
        problem.get("cause", problem["detail"]),
        *(errors.Remedy(**remedy) for remedy in problem.get("remedies", ())),
        place=errors.Place(problem.get("line"), problem.get("column")),
        **{key: value for key, value in problem.items() if isinstance(value, list) and key != "remedies"},
    )
    error.code = problem["code"]
    return error
