"""`gdaserve serve`."""

import argparse
import socket
from typing import Any

from gdaserve import logs
from gdaserve.cli.flags import add_flags
from gdaserve.cli.reloading import ServedFolder
from gdaserve.errors import GdaserveError
from gdaserve.settings import PREFIX, Settings, read_settings


def declare(parser: argparse.ArgumentParser, command: str) -> None:
    parser.epilog = (
        f"Each is also a variable, such as {PREFIX}PORT. API keys go in {PREFIX}API_KEYS or in a file."
    )
    add_flags(parser, Settings, but=["api_keys"])  # other users of the machine can read a command line


def run(command: str, flags: dict[str, Any]) -> None:
    from gdaserve.cli.server import process, workers

    settings = read_settings(flags)
    settings.read_keys()  # bad keys stop the start here, once, and not in every worker
    logs.take_over(settings.log_level)
    folder = ServedFolder(settings)
    with _listen(settings) as listener:
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        url = f"http://{host}:{listener.getsockname()[1]}"
        logs.logger.info("listening", extra={"facts": {"url": url, "models": folder.versions()}})
        (process if settings.workers == 1 else workers).run(settings, listener, folder)


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise GdaserveError(
            f"Cannot listen on {settings.host} port {settings.port}: {cause}.", "change --port or --host"
        ) from None
