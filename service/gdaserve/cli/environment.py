"""Settings from flags and from GDASERVE_ variables. A flag wins."""

import os
from collections.abc import Collection, Mapping
from difflib import get_close_matches

from pydantic import ValidationError

from gdaserve.api.settings import Settings
from gdaserve.errors import GdaserveError
from gdaserve.models.fields import complaints

PREFIX = "GDASERVE_"


def read_settings(flags: Mapping[str, object], wanted: Collection[str] = Settings.model_fields) -> Settings:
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
        findings = complaints(error, Settings, "setting")
        raise GdaserveError(f"Check the flags and the {PREFIX} variables: {findings}.") from None
