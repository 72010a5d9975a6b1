"""The answers of the service as pydantic objects that show well in a terminal and in a notebook."""

from collections.abc import Callable
from functools import cache, reduce
from operator import or_
from types import UnionType
from typing import TYPE_CHECKING, Any, Literal, Self, Union, get_args, get_origin, get_type_hints

from pydantic import (
    BaseModel,
    ConfigDict,
    PrivateAttr,
    SerializerFunctionWrapHandler,
    create_model,
    model_serializer,
)
from typing_extensions import is_typeddict

from gdaserve.errors import InputError
from gdaserve.operations import schemas
from gdaserve.operations.compare import KindComparison
from gdaserve.operations.options import Plot
from gdaserve.phrases import names
from gdaserve.reports import compared, text


class _Part(BaseModel):
    """A key that the JSON answer lacks is None as an attribute, and is left out of a dump."""

    model_config = ConfigDict(protected_namespaces=())

    @model_serializer(mode="wrap")
    def _as_answered(self, handler: SerializerFunctionWrapHandler) -> Any:
        return {key: value for key, value in handler(self).items() if key in self.model_fields_set}

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)


@cache
def _with_attributes(shape: Any) -> Any:
    """The schema with a pydantic model in place of each typed dict, so that the shapes are written once."""
    if is_typeddict(shape):
        fields: dict[str, Any] = {
            key: (_with_attributes(hint), ...)
            if key in shape.__required_keys__
            else (_with_attributes(hint) | None, None)
            for key, hint in get_type_hints(shape).items()
        }
        made = create_model(
            shape.__name__, __base__=_Part, __doc__=shape.__doc__, __module__=__name__, **fields
        )
        made.__qualname__ = f"_{shape.__name__}"
        return globals().setdefault(made.__qualname__, made)  # where pickle looks for it
    if shape == dict[str, schemas.Evaluation]:  # an evaluation's subgroups are evaluations
        return dict[str, "_Subgroup"]
    origin, parts = get_origin(shape), get_args(shape)
    if origin in (Union, UnionType):
        return reduce(or_, map(_with_attributes, parts))
    return origin[tuple(map(_with_attributes, parts))] if origin in (list, dict) else shape


if TYPE_CHECKING:
    _CardFields = _EvaluationFields = _RocFields = _ComparisonFields = Any
else:
    _CardFields, _EvaluationFields, _RocFields, _ComparisonFields = map(
        _with_attributes, (schemas.Card, schemas.Evaluation, schemas.Roc, KindComparison)
    )


class Card(_CardFields):  # type: ignore[misc, valid-type]
    """What `GET /models/{name}?covariances=false` answers."""


class Evaluation(_EvaluationFields):  # type: ignore[misc, valid-type]
    """What `/evaluate` answers. `print` gives the text report, and a notebook shows the HTML one."""

    _curves: Callable[[], list[Any]] = PrivateAttr(default_factory=lambda: list)
    _about: list[tuple[str, str]] = PrivateAttr(default_factory=list)

    @classmethod
    def of(cls, answer: object, curves: Callable[[], list[Any]], about: list[tuple[str, str]]) -> Self:
        """`curves` and `about` are only for a report."""
        evaluation: Self = cls.model_validate(answer)
        evaluation._curves, evaluation._about = curves, about
        return evaluation

    def __str__(self) -> str:
        return text.render(self.model_dump())

    def to_html(self) -> str:
        """The report, as one page that needs nothing else."""
        from gdaserve.reports import html

        return html.render(self.model_dump(), self._curves(), self._about)

    def _repr_html_(self) -> str:
        # In a frame, so that the report's styles and the notebook's leave each other alone.
        page = self.to_html().replace("&", "&amp;").replace('"', "&quot;")
        size = "width:100%;height:40rem;border:0"
        return f'<iframe sandbox title="Report" srcdoc="{page}" style="{size}"></iframe>'


_Subgroup = Evaluation


class Roc(_RocFields):  # type: ignore[misc, valid-type]
    """What `/roc` answers. `print` gives the areas and their tests, and a notebook shows the plot."""

    def __str__(self) -> str:
        return text.render_roc(self.model_dump())

    def plot(self, plot: Plot = "roc", format: Literal["svg", "png"] = "svg") -> bytes:
        from gdaserve.reports.plots import draw

        if plot not in get_args(Plot) or format not in ("svg", "png"):
            raise InputError(
                f"The plots are {names(get_args(Plot))}, as 'svg' or 'png'.", "choose one of each"
            )
        return draw(self.model_dump(), plot, format)

    def _repr_svg_(self) -> str:
        return self.plot().decode()


class Comparison(_ComparisonFields):  # type: ignore[misc, valid-type]
    """What `gdaserve.compare` gives. `print` and a notebook show its table."""

    def __str__(self) -> str:
        return compared.render(self.model_dump())

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(str(self))
