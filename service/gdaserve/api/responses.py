"""A document as a response. A long one is rendered as the client takes it."""

import json
from collections.abc import AsyncIterator, Iterator, Mapping
from threading import Event
from typing import Any

from fastapi import Response
from fastapi.responses import StreamingResponse

from gdaserve.api.bodies.stream import Body
from gdaserve.cancellation import checkpoint
from gdaserve.reports.documents import MEDIA_TYPES, Document

PIECE_BYTES = 512 * 1024  # worth a hop between threads
PICTURE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; sandbox"  # an SVG styles by attributes


def formats(*names: str) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`: the formats that it has besides JSON."""
    text, binary = {"type": "string"}, {"type": "string", "format": "binary"}
    kinds = [MEDIA_TYPES.get(name, name) for name in names]
    return {200: {"content": {kind: {"schema": text if "text/" in kind else binary} for kind in kinds}}}


def respond(document: Document, body: Body, headers: Mapping[str, str] | None = None) -> Response:
    headers = _headers(document) | dict(headers or {})
    chunks = iter(document.render())
    first = _next_piece(chunks) if body.ticket.has_slot else b"".join(chunks)
    if len(first) < PIECE_BYTES or not body.ticket.has_slot:
        return Response(first, 200, headers, document.media_type)
    if body.scope["http_version"] == "1.0":  # which has no chunks, so it is rendered twice
        again = iter(document.render())
        headers["content-length"] = str(sum(map(len, iter(lambda: _next_piece(again), b""))))

    async def pieces(piece: bytes) -> AsyncIterator[bytes]:
        while piece:
            yield piece
            piece = await body.ticket.run(lambda: _next_piece(chunks), Event())

    return StreamingResponse(pieces(first), 200, headers, document.media_type)


def _next_piece(chunks: Iterator[bytes]) -> bytes:
    checkpoint()
    drawn, size = [], 0
    for chunk in chunks:
        drawn.append(chunk)
        if (size := size + len(chunk)) >= PIECE_BYTES:
            break
    return b"".join(drawn)


def _headers(document: Document) -> dict[str, str]:
    if document.media_type == MEDIA_TYPES["json"]:
        return {}
    notes = document.notes[:20]
    while len(json.dumps(notes)) > 2000:  # proxies allow 4 kB for all headers
        notes = [note[: len(note) * 3 // 4] + "…" for note in notes]
    facts: dict[str, object] = {"x-model": document.model, "x-notes": notes}
    if len(json.dumps(document.decision)) < 1000:  # as it is, but for the costs of very many classes
        facts["x-decision"] = document.decision
    headers = {name: json.dumps(value) for name, value in facts.items() if value}
    if document.media_type == MEDIA_TYPES["html"]:
        from gdaserve.reports.html import CONTENT_SECURITY_POLICY

        headers["content-security-policy"] = CONTENT_SECURITY_POLICY
    elif document.media_type.startswith("image/"):
        headers["content-security-policy"] = PICTURE_POLICY
    return headers | {"x-content-type-options": "nosniff"}
