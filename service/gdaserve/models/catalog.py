"""The set of models being served, and the folder that it comes from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources as package_files
from pathlib import Path

from gdaserve.errors import InputError, ModelError, Remedy, UnknownModelError, in_file
from gdaserve.logs import logger
from gdaserve.models.accounting import Resources
from gdaserve.models.file import load_model
from gdaserve.models.model import Model
from gdaserve.models.spec import read_spec
from gdaserve.models.training import source_of, train
from gdaserve.phrases import names, quote

BUILTIN_DEFAULT = "qda"


def builtin(folder: str) -> Path:
    """The installed copy of `models` or `data`."""
    return Path(str(package_files.files("gdaserve_builtin") / folder))


@dataclass(frozen=True, eq=False)
class Catalog:
    models: Mapping[str, Model]
    default: Model | None

    @classmethod
    def of(cls, models: Sequence[Model]) -> "Catalog":
        """With the first as the default."""
        by_name = {model.name: model for model in models}
        if len(by_name) < len(models):
            raise InputError(f"Among {names(list(by_name))}, two models have one name.", "rename one of them")
        return cls(by_name, models[0] if models else None)

    def get(self, name: str | None) -> Model:
        model = self.default if name is None else self.models.get(name)
        if model:
            return model
        choices = names(list(self.models), 20)
        if name is None:
            raise InputError(
                f"There is no default model among {choices}.", Remedy("name one with {}", "model")
            )
        raise UnknownModelError(f"There is no model {quote(name)}. The models are {choices}.")


def load_catalog(folder: Path | None, default: str | None, resources: Resources) -> Catalog:
    """Fit each spec and load each fitted file in `folder`, or in the built-in one. All succeed, or none."""
    if folder is None:
        folder, default = builtin("models"), default or BUILTIN_DEFAULT
    with in_file(folder):
        # Hidden files are editors' and Kubernetes' own, or a fit that is still being written.
        paths = [path for path in folder.iterdir() if not path.name.startswith(".")]
    specs = {path.stem: path for path in paths if path.suffix.lower() == ".toml"}
    fitted = {path.stem: path for path in paths if path.suffix.lower() == ".json"}
    models = {
        name: _model(name, specs.get(name), fitted.get(name), resources) for name in sorted(specs | fitted)
    }
    if not models:
        raise ModelError(f"{folder} holds no spec (NAME.toml) and no fitted model (NAME.json).")
    if default is None:
        return Catalog(models, next(iter(models.values())) if len(models) == 1 else None)
    if default not in models:
        raise ModelError(f"The default model {quote(default)} is not among {names(list(models), 20)}.")
    return Catalog(models, models[default])


def open_model(reference: str, resources: Resources) -> Model:
    """A fitted file or a spec by its path, or a built-in model by its name."""
    path, specs = Path(reference), {spec.stem: spec for spec in sorted(builtin("models").glob("*.toml"))}
    if path.is_file():
        is_spec = path.suffix.lower() == ".toml"
        return _model(path.stem, path if is_spec else None, None if is_spec else path, resources)
    if reference not in specs:
        raise UnknownModelError(
            f"There is no file {quote(reference)}, and the built-in models are {names(list(specs), 20)}."
        )
    fitted = specs[reference].with_suffix(".json")
    return _model(reference, specs[reference], fitted if fitted.exists() else None, resources)


def _model(name: str, spec_path: Path | None, fitted_path: Path | None, resources: Resources) -> Model:
    with in_file(fitted_path):
        saved = load_model(fitted_path, resources.limits) if fitted_path else None
    with in_file(spec_path):
        spec = read_spec(spec_path) if spec_path else None
        if spec and (saved is None or saved.source != source_of(spec)):
            fresh = train(name, spec, resources)
            if saved:  # or an older file that was put back would go unserved, and nobody would know
                facts = {"model": name, "version": fresh.version, "file_version": saved.version}
                logger.warning(
                    "fitted afresh, since the fitted file is not from this spec and its data",
                    extra={"facts": facts},
                )
            return fresh
    if saved is None:
        raise ModelError(f"There is no file for the model {quote(name)}.")
    return saved
