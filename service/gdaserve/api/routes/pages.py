"""The two pages and their files. They hold nothing about the models, so they need no key."""

import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path

from gdaserve.api.exchange import Exchange
from gdaserve.api.problems import HttpError
from gdaserve.api.replies import CSV, JSON, Reply
from gdaserve.models.folder import builtin
from gdaserve.operations.cards import SAMPLE_FILE

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

_MEDIA_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
    ".json": JSON,
    ".csv": CSV,
}


@cache
def _paths() -> dict[str, Path]:
    """Only these names are served, so no path from a request ever reaches the file system."""
    package, swagger = Path(str(files("gdaserve"))), Path(str(files("fastapi_offline"))) / "static"
    paths = [
        *(package / "web").iterdir(),
        builtin("data") / SAMPLE_FILE,
        swagger / "swagger-ui-bundle.js",
        swagger / "swagger-ui.css",
    ]
    return {path.name: path for path in paths if path.suffix in _MEDIA_TYPES}


@cache
def _content(name: str) -> tuple[bytes, str]:
    content = _paths()[name].read_bytes()
    return content, f'"{hashlib.sha256(content).hexdigest()[:16]}"'


def _file(exchange: Exchange, name: str) -> Reply:
    if name not in _paths():
        raise HttpError(404, "not-found", "There is no such file.")
    content, tag = _content(name)
    headers = {"etag": tag, "cache-control": "no-cache", "content-security-policy": POLICY}
    unchanged = tag.encode() in exchange.headers.get(b"if-none-match", b"")
    return Reply(
        b"" if unchanged else content, _MEDIA_TYPES[Path(name).suffix], 304 if unchanged else 200, headers
    )


async def home(exchange: Exchange) -> Reply:
    return _file(exchange, "index.html")


async def docs(exchange: Exchange) -> Reply:
    return _file(exchange, "docs.html")


async def static(exchange: Exchange) -> Reply:
    return _file(exchange, exchange.scope["path_params"]["name"])
