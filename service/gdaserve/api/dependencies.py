"""What routes ask FastAPI for."""

from collections.abc import Awaitable, Callable, Collection
from functools import lru_cache
from typing import Annotated, TypeVar
from urllib.parse import parse_qsl

from fastapi import Depends, Request

from gdaserve.api.bodies.stream import Body
from gdaserve.api.problems import HttpError
from gdaserve.api.service import Service
from gdaserve.errors import GdaserveError, MalformedError
from gdaserve.logs import logger
from gdaserve.models.catalog import Catalog
from gdaserve.models.model import Model
from gdaserve.operations.options import Options, given_twice

O = TypeVar("O", bound=Options)  # noqa: E741

LONGEST_KEPT_QUERY = 1024


async def get_service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


ServiceDep = Annotated[Service, Depends(get_service)]


async def get_catalog(service: ServiceDep) -> Catalog:
    """A request keeps these models to its end, whatever is reloaded meanwhile."""
    try:
        return service.catalog or await service.start()  # a mounted app gets no lifespan
    except GdaserveError as error:
        logger.error("the models cannot be loaded", extra={"facts": {"reason": error.without_data()}})
        raise HttpError(503, "no-models", "The models cannot be loaded. The log says why.") from None


CatalogDep = Annotated[Catalog, Depends(get_catalog)]


async def get_model(name: str, catalog: CatalogDep) -> Model:
    return catalog.get(name)


ModelDep = Annotated[Model, Depends(get_model)]


async def get_body(request: Request, service: ServiceDep) -> Body:
    return Body(request.scope, request.receive, service.resources.limits)


BodyDep = Annotated[Body, Depends(get_body)]


def query_pairs(query: bytes) -> list[tuple[str, str]]:
    try:
        return parse_qsl(query.decode(), keep_blank_values=True, errors="strict", max_num_fields=1000)
    except ValueError:
        raise MalformedError(
            "The query is not UTF-8, or has over 1,000 parameters.", "percent-encode it"
        ) from None


def parsed_query(schema: type[O], query: bytes) -> O:
    """What FastAPI would pass to a route, for the requests that skip it. Most repeat an earlier query."""
    parse = _parsed_query if len(query) <= LONGEST_KEPT_QUERY else _parsed_query.__wrapped__
    return parse(schema, query)  # type: ignore[return-value]


@lru_cache(maxsize=64)
def _parsed_query(schema: type[Options], query: bytes) -> Options:
    return schema().merged(query_pairs(query))


def strict_query(repeatable: Collection[str] = Options.repeatable) -> Callable[[Request], Awaitable[None]]:
    """FastAPI would keep the last of two values, and replace bytes that are not UTF-8, in silence."""

    async def check(request: Request) -> None:
        first: dict[str, str] = {}
        for name, value in query_pairs(request.scope["query_string"]):
            if first.setdefault(name, value) != value and name not in repeatable:
                raise given_twice(name)

    return check
