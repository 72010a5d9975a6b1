"""Models that were fitted elsewhere, and come as parameters with no rows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from gdaserve import __version__
from gdaserve.errors import ModelError
from gdaserve.gaussian.fit.kinds import KINDS, Kind
from gdaserve.gaussian.fitting import fit_of_parameters
from gdaserve.models.class_names import PRIORS_TOLERANCE, usual_positive
from gdaserve.models.features import Feature
from gdaserve.models.file import checksum, to_plain
from gdaserve.models.model import Model, rounded_example
from gdaserve.models.spec import Aliases
from gdaserve.tables.labels import label_key


def from_parameters(
    name: str,
    kind: Kind,
    features: Sequence[str],
    classes: Sequence[str],
    priors: ArrayLike,
    means: ArrayLike,
    covariances: ArrayLike,
    target: str = "class",
) -> Model:
    """`covariances` are matrices (K, p, p) or their diagonals (K, p); for LDA, the one matrix (p, p)."""
    try:
        priors, means, covariances = (np.array(each, np.float64) for each in (priors, means, covariances))
        if kind not in KINDS:
            raise ValueError(f"the kind is none of {', '.join(KINDS)}")
        if target in features or len(set(map(label_key, classes))) < len(classes):
            raise ValueError("a feature has the target's name, or two classes are spellings of one label")
        if (
            priors.shape != (len(classes),)
            or not (priors > 0).all()
            or abs(priors.sum() - 1) > PRIORS_TOLERANCE
        ):
            raise ValueError("the priors must be one for each class, above 0, and sum to 1")
        if means.shape != (len(classes), len(features)):
            raise ValueError("the means must have a row for each class and a column for each feature")
        if KINDS[kind].has_discriminants and covariances.ndim == 2:
            covariances = covariances[None]
        priors = priors / priors.sum()
        fit, positive = fit_of_parameters(priors, means, covariances), usual_positive(classes)
        version = checksum([kind, [*features], [*classes], target, priors.tolist(), to_plain(fit.density)])[
            :16
        ]
        return Model(
            name=name,
            version=version,
            source=version,
            release=__version__,
            kind=kind,
            inputs=tuple(map(Feature, features)),
            classes=tuple(classes),
            positive=positive,
            priors=priors,
            fit=fit,
            target=target,
            layout=(*features, target),
            aliases=Aliases(),
            example=rounded_example(means[priors.argmax() if positive is None else positive], fit),
        )
    except (ValueError, TypeError) as error:
        raise ModelError(f"These parameters make no model: {error}.", "check them") from None
