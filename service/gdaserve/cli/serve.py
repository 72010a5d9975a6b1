"""`gdaserve serve`."""

import argparse
import socket
from typing import Any

from gdaserve.api.logs import logger, start_logging
from gdaserve.api.settings import Settings
from gdaserve.cli.environment import PREFIX, read_settings
from gdaserve.errors import GdaserveError
from gdaserve.models.folder import Catalog, load_catalog


def declare(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)
    parser.epilog = (
        f"Each is also a variable, such as {PREFIX}PORT. API keys go in {PREFIX}API_KEYS or in a file."
    )
    for name, field in Settings.model_fields.items():
        if name != "api_keys":  # other users of the machine can read a command line
            default = "" if field.default in (None, "") else f" (default: {field.default})"
            parser.add_argument(
                f"--{name.replace('_', '-')}", metavar="VALUE", help=f"{field.description}{default}"
            )


def run(flags: dict[str, Any]) -> None:
    from gdaserve.api.keys import Keys
    from gdaserve.cli import workers

    settings = read_settings(flags)
    Keys(settings)  # bad keys stop the start here, once, and not in every worker
    start_logging(settings.log_level)

    default: str | None = None

    def load() -> Catalog:
        """Clients that name no model go on working when a folder's only model is joined by others."""
        nonlocal default
        catalog = load_catalog(settings.models, settings.default, settings.fitting_resources())
        if catalog.default is None and default in catalog.models:
            logger.warning("the default model stays only until the next start; set --default")
            catalog = Catalog(catalog.models, catalog.get(default))
        default = catalog.default.name if catalog.default else None
        return catalog

    catalog = load()
    with _listen(settings) as listener:
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        url = f"http://{host}:{listener.getsockname()[1]}"
        logger.info("listening", extra={"facts": {"url": url, "models": workers.versions(catalog)}})
        (workers.run_one if settings.workers == 1 else workers.run_several)(settings, listener, catalog, load)


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise GdaserveError(
            f"Cannot listen on {settings.host} port {settings.port}: {cause}. Change --port or --host."
        ) from None
