"""The models that `serve` has loaded, and loading them again."""

from collections.abc import Callable

from gdaserve.cli.server.collectors import Reloads
from gdaserve.errors import GdaserveError
from gdaserve.logs import logger
from gdaserve.models.catalog import Catalog
from gdaserve.settings import Settings


class ServedFolder:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.catalog = settings.load_models()
        self.reloads = Reloads()

    def versions(self) -> dict[str, str]:
        return {name: model.version for name, model in self.catalog.models.items()}

    def reload(self, publish: Callable[[Catalog], None] = lambda _: None) -> Catalog | None:
        """The new models, once `publish` has passed them on. If anything fails, the old ones stay."""
        try:
            catalog, default = self._settings.load_models(), self.catalog.default
            # Clients that name no model go on working when a folder's only model is joined by others.
            if catalog.default is None and default and default.name in catalog.models:
                logger.warning("the default model stays only until the next start; set --default")
                catalog = Catalog(catalog.models, catalog.get(default.name))
            publish(catalog)
        except GdaserveError as error:
            self.reloads.count(has_failed=True)
            hint = " `gdaserve fit` says more." * (error.without_data() != str(error))
            logger.error(
                "reload failed; the old models stay", extra={"facts": {"reason": error.without_data() + hint}}
            )
        except Exception:
            self.reloads.count(has_failed=True)
            logger.exception("reload failed; the old models stay")
        else:
            self.catalog = catalog
            self.reloads.count(has_failed=False)
            logger.info("reloaded", extra={"facts": {"models": self.versions()}})
            return catalog
        return None
