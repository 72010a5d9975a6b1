"""The kinds of model, and the families of density that they give. Nothing else lists either."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from gdaserve.gaussian.covariances import Tuning
from gdaserve.gaussian.dense import Pooled, Separate
from gdaserve.gaussian.density import Density, as_arrays
from gdaserve.gaussian.diagonal import Diagonal
from gdaserve.gaussian.estimators import Estimate, Task, fixed, tuned
from gdaserve.gaussian.held_out import HeldOut, by_folds, by_leave_one_out
from gdaserve.gaussian.mixing import automatic, mixed
from gdaserve.gaussian.mixture import Mixture
from gdaserve.gaussian.transform import PowerTransform


@dataclass(frozen=True)
class Method:
    """`validate` gives held-out scores and the atypical cut-off. `settings` are those that a user may fix."""

    estimate: Callable[[Task], Estimate]
    validate: Callable[[Task, Estimate], tuple[HeldOut, float]]
    settings: tuple[str, ...] = ()
    has_discriminants: bool = False
    when_wide: Literal["diagonal", "screened"] | None = None  # how it does without a matrix of all features


KINDS = {
    "lda": Method(partial(fixed, Tuning(blend=1, shrinkage=0)), by_leave_one_out, has_discriminants=True),
    "qda": Method(partial(fixed, Tuning(blend=0, shrinkage=0)), by_leave_one_out),
    "naive-bayes": Method(partial(fixed, Tuning(blend=0, shrinkage=1)), by_folds, when_wide="diagonal"),
    "rda": Method(partial(tuned, may_transform=False), by_folds, settings=("blend", "shrinkage")),
    "mixture": Method(mixed, by_folds),
    "auto": Method(automatic, by_folds, when_wide="screened"),
}
FAMILIES: dict[str, type[Density]] = {each.tag: each for each in (Separate, Pooled, Diagonal, Mixture)}

if TYPE_CHECKING:  # mypy cannot read a Literal out of a table, and pydantic can
    Kind = str
else:
    Kind = Literal[*KINDS]


def density_from_data(data: Mapping[str, Any]) -> Density:
    """The reverse of `Density.to_data`, or a ValueError."""
    try:
        transform = None if data["transform"] is None else PowerTransform(**as_arrays(data["transform"]))
        return FAMILIES[data["type"]].from_parameters(data["parameters"], transform)
    except (KeyError, TypeError):
        raise ValueError("the density's type or parameters are unknown") from None
