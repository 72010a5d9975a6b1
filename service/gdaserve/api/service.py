"""What the requests of one worker share."""

from gdaserve.api.batcher import Batcher, as_json, as_predictions
from gdaserve.api.keys import Keys
from gdaserve.api.metrics import Metrics
from gdaserve.api.settings import Settings
from gdaserve.api.workload import Workload
from gdaserve.models.folder import Catalog


class Service:
    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self.settings = settings
        self.resources = settings.resources()
        self.keys = Keys(settings)
        self.workload = Workload(settings, self.resources.threads)
        self.metrics = Metrics()
        self.json_batcher = Batcher(as_json, self.metrics.predictions)
        self.tensor_batcher = Batcher(as_predictions, self.metrics.predictions)
        self.install(catalog)

    def install(self, catalog: Catalog) -> None:
        """Serve `catalog` from the next request on."""
        self.metrics.introduce(catalog.models.values())
        self.catalog = catalog
