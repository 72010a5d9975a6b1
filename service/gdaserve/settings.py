"""The settings of the service. Each is a variable such as GDASERVE_PORT, and a flag of `gdaserve serve`."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import asdict
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from gdaserve.cpus import usable_cpus
from gdaserve.errors import GdaserveError
from gdaserve.limits import MIB, Limits
from gdaserve.models.accounting import Resources
from gdaserve.models.catalog import Catalog, load_catalog
from gdaserve.models.fields import Schema, complaints

PREFIX = "GDASERVE_"


def _prefix(path: str) -> str:
    if not re.fullmatch(r"(/[\w.~-]+)*/?", path):
        raise ValueError("it has to be a plain path that starts with a slash, such as /gda")
    if re.fullmatch(r"/(models|health|static|v2(/models|/health)?)/?", path):
        raise ValueError("it is how some of the service's own routes start")
    return path.rstrip("/")


def _origins(text: str) -> str:
    """As browsers send them."""
    origins = [origin.strip().rstrip("/").lower() for origin in text.split(",") if origin.strip()]
    if not all(re.fullmatch(r"\*|[a-z+-]+://[^/\s*]+", origin) for origin in origins):
        raise ValueError("each has to be a scheme and a host, such as https://app.example")
    return ",".join(origins)


class Settings(Schema):
    # Descriptions are written out because reading docstrings from the source would slow the start.
    model_config = ConfigDict(use_attribute_docstrings=False)

    models: Path | None = Field(None, description="the folder of models (default: the built-in ones)")
    default: str | None = Field(None, description="the model for requests that name none")
    host: str = Field("127.0.0.1", min_length=1, description="the address to listen on (default: 127.0.0.1)")
    port: int = Field(8000, ge=0, le=65535, description="the port to listen on; 0 takes a free one")
    workers: PositiveInt = Field(1, description="the number of processes")
    root_path: Annotated[str, AfterValidator(_prefix)] = Field(
        "", description="the path prefix under which a proxy publishes the service"
    )
    api_keys: str | None = Field(None, repr=False, description="API keys, separated by commas")
    api_keys_file: Path | None = Field(None, description="a file with one API key on each line")
    cors_origins: Annotated[str, AfterValidator(_origins)] = Field(
        "", description="origins whose pages may call the service, separated by commas"
    )
    log_level: Literal["info", "warning", "error"] = Field("info", description="info logs every request")
    heavy_slots: PositiveInt | None = Field(
        None, description="heavy requests that a worker runs at once (default: its CPUs, at least 2)"
    )
    heavy_queue: NonNegativeInt | None = Field(
        None, description="heavy requests that may wait in a worker (default: 4 for each slot, and 8 more)"
    )
    heavy_wait: PositiveFloat = Field(30, description="seconds that a heavy request may wait")
    max_buffered_bytes: PositiveInt = Field(
        64 * MIB, description="bodies and answers that a worker holds for requests without a slot"
    )
    client_timeout: PositiveFloat = Field(10, description="seconds that a client may fall behind min_rate")
    min_rate: PositiveInt = Field(32 * 1024, description="bytes a second that a client has to send or take")
    shutdown_delay: NonNegativeInt = Field(0, description="seconds to go on taking requests after SIGTERM")
    shutdown_timeout: PositiveInt = Field(25, description="seconds then left for requests in flight")

    max_json_bytes: PositiveInt = Field(Limits.max_json_bytes, description="a JSON or tensor body")
    max_file_bytes: PositiveInt = Field(Limits.max_file_bytes, description="a file, after decompression")
    max_workbook_bytes: PositiveInt = Field(Limits.max_workbook_bytes, description="a workbook, unpacked")
    max_replay_bytes: PositiveInt = Field(
        Limits.max_replay_bytes, description="a file that options follow in a form"
    )
    max_line_bytes: PositiveInt = Field(Limits.max_line_bytes, description="one line of a file")
    max_rows: PositiveInt = Field(Limits.max_rows, description="rows in a request")
    max_columns: PositiveInt = Field(Limits.max_columns, description="columns in a file")
    max_features: PositiveInt = Field(Limits.max_features, description="features of a model")
    max_classes: PositiveInt = Field(Limits.max_classes, description="classes of a model")
    max_answer_numbers: PositiveInt = Field(
        Limits.max_answer_numbers, description="numbers held for one answer: rows times numbers per row"
    )

    def read_keys(self) -> list[str]:
        """The API keys; none if the service is open."""
        texts = [] if self.api_keys is None else [self.api_keys]
        if self.api_keys_file:
            try:
                texts.append(self.api_keys_file.read_text(encoding="utf-8-sig"))
            except (OSError, UnicodeDecodeError) as error:
                reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
                raise GdaserveError(f"The keys file {self.api_keys_file} cannot be read: {reason}.") from None
        keys = [key.strip() for text in texts for line in text.splitlines() for key in line.split(",")]
        if texts and not any(keys):
            raise GdaserveError("API keys are set, but there is none.", "give one", "remove the setting")
        return list(filter(None, keys))

    def load_models(self) -> Catalog:
        return load_catalog(self.models, self.default, self.fitting_resources())

    def resources(self) -> Resources:
        """What the requests of one worker may use."""
        limits = Limits(**{name: getattr(self, name) for name in asdict(Limits())})
        return Resources(limits, max(1, usable_cpus() // self.workers))

    def fitting_resources(self) -> Resources:
        """A limit that is lowered for requests does not keep the operator's own specs from being fitted."""
        limits = {name: max(getattr(self, name), usual) for name, usual in asdict(Limits()).items()}
        return Resources(
            Limits(**limits | {"max_features": self.max_features, "max_classes": self.max_classes})
        )


def read_settings(flags: Mapping[str, object], wanted: Collection[str] = Settings.model_fields) -> Settings:
    """From the environment and from `flags`, which win."""
    variables = {
        name[len(PREFIX) :].lower(): value for name, value in os.environ.items() if name.startswith(PREFIX)
    }
    # Other names are left alone, as Kubernetes sets some. But GDASERVE_API_KEY must not leave the door open.
    for name in variables.keys() - Settings.model_fields.keys():
        if meant := get_close_matches(name, wanted, n=1, cutoff=0.85):
            raise GdaserveError(
                f"{PREFIX}{name.upper()} is no setting. Did you mean {PREFIX}{meant[0].upper()}?"
            )
    given = {
        name: value for name, value in variables.items() if name in wanted and (value or "api_keys" in name)
    }
    try:
        return Settings.model_validate(given | dict(flags))
    except ValidationError as error:
        findings = complaints(error.errors(), Settings.model_fields, "setting")
        raise GdaserveError(f"Check the flags and the {PREFIX} variables: {findings}.") from None


def read_limits() -> Settings:
    """For the commands that serve nothing: of the environment's settings, only the limits."""
    return read_settings({}, asdict(Limits()))
