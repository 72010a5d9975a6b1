"""What the requests of one worker share."""

import asyncio
from collections.abc import Callable

from gdaserve.api import served
from gdaserve.api.batcher import Batcher
from gdaserve.api.metrics import Metrics
from gdaserve.models.catalog import Catalog
from gdaserve.settings import Settings


class Service:
    def __init__(self, settings: Settings, load: Callable[[], Catalog]) -> None:
        self.settings = settings
        self.resources = settings.resources()
        self.keys = settings.read_keys()
        self.metrics = Metrics()
        self.metrics.sources.append(lambda: served.describe(self.catalog))
        self.batcher = Batcher(self.metrics.drift.add)
        self.catalog: Catalog | None = None
        self.in_flight = 0
        self.load = load
        self._loading = asyncio.Lock()

    async def start(self) -> Catalog:
        """Fit or load the models, unless that has been done."""
        async with self._loading:
            return self.catalog or self.install(await asyncio.to_thread(self.load))

    def install(self, catalog: Catalog) -> Catalog:
        """Serve `catalog` from the next request on."""
        self.metrics.drift.introduce(catalog.models.values())
        self.catalog = catalog
        return catalog

    async def finish(self) -> None:
        """Give the requests that the server has just cancelled a moment to log their end."""
        for _ in range(100):
            if not self.in_flight:
                break
            await asyncio.sleep(0.01)
