"""The shapes of the results. The API's schemas and the fitted file are built from them.

No result holds NaN or an infinity, and every number in one is a plain Python number.
"""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

CONFIDENCE = 0.95  # the level of an interval, unless a request names another

Scale = Literal["linear", "log", "symlog"]


class Metric(TypedDict):
    """A statistic with its interval, where it has one. `reason` says why either is undefined."""

    value: float | None
    lower: NotRequired[float]
    upper: NotRequired[float]
    reason: NotRequired[str]


class Confusion(TypedDict):
    """`counts[i][j]` rows were predicted as `classes[i]` and really are `classes[j]`.

    `tp`, `fp`, `fn` and `tn` are there when there is a positive class.
    """

    classes: list[str]
    rows: Literal["predicted"]
    columns: Literal["actual"]
    counts: list[list[int]]
    tp: NotRequired[int]
    fp: NotRequired[int]
    fn: NotRequired[int]
    tn: NotRequired[int]


class CalibrationBin(TypedDict):
    """The rows whose posterior is above `start` and at most `end`, and the share of them that is positive."""

    start: float
    end: float
    rows: int
    predicted: float
    observed: Metric


class Calibration(TypedDict):
    """Posteriors against outcomes. Perfect calibration has slope 1 and intercept 0."""

    bins: list[CalibrationBin]
    slope: Metric
    intercept: Metric


class NetBenefit(TypedDict):
    """A decision curve: net benefit of acting on the model, and on every row. Acting on none gives 0."""

    threshold: list[float]
    model: list[float]
    treat_all: list[float]


class Assessment(TypedDict):
    """Everything that predictions and true classes say about a classifier."""

    confusion: Confusion
    metrics: dict[str, Metric]
    by_class: NotRequired[dict[str, dict[str, Metric]]]
    macro: NotRequired[dict[str, Metric]]
    calibration: NotRequired[Calibration]
    net_benefit: NotRequired[NetBenefit]


class Points(TypedDict):
    """A ROC curve from (0, 0) to (1, 1). A threshold is null where none reaches the point.

    `threshold_log_odds` is there for a model, not for a score column.
    """

    threshold: list[float | None]
    threshold_log_odds: NotRequired[list[float | None]]
    fpr: list[float]
    tpr: list[float]


class Best(TypedDict):
    """The recommended threshold, and the rule that chose it."""

    threshold: float | None
    threshold_log_odds: NotRequired[float | None]
    sensitivity: float
    specificity: float
    rule: str


class PrecisionRecall(TypedDict):
    """The precision-recall curve, at the ROC curve's thresholds from the second on."""

    recall: list[float]
    precision: list[float]


class PartialAuc(TypedDict):
    """The area over a range of specificity, raw and with McClish's standardisation."""

    specificity: list[float]
    value: float
    standardised: float


class Histogram(TypedDict):
    """The score (log-odds, for a model) by class. The bins are equally wide on the axis that `scale` names.

    `symlog` is the axis asinh(score): linear near 0 and logarithmic towards both ends.
    """

    scale: Scale
    edges: list[float]
    positives: list[int]
    negatives: list[int]


class Band(TypedDict):
    """The limits of `tpr` at each `fpr`. Each pair holds alone, not all of them at once."""

    fpr: list[float]
    lower: list[float]
    upper: list[float]


class Ranked(TypedDict):
    name: str
    source: Literal["model", "column"]
    version: NotRequired[str]
    direction: Literal["higher", "lower"]
    positives: int
    negatives: int
    auc: Metric


class NoCurve(Ranked):
    """In place of a curve, for a subgroup of one class. `auc` has the reason."""

    partial_auc: None
    average_precision: None
    best: None
    points: None
    precision_recall: None
    histogram: None


class Curve(Ranked):
    """How well one model or score column ranks the positive rows above the others.

    `band` and `intervals` come with `bands`. The intervals are of the `sensitivity` and `specificity` of
    `best`, the `partial_auc`, the `standardised_partial_auc` and the `average_precision`.
    """

    partial_auc: PartialAuc
    average_precision: float
    best: Best
    points: Points
    precision_recall: PrecisionRecall
    histogram: Histogram
    calibration: NotRequired[Calibration]
    band: NotRequired[Band]
    intervals: NotRequired[dict[str, Metric]]
    subgroup: NotRequired[str]


class Comparison(TypedDict):
    """DeLong's test of the AUC of `a` minus that of `b`. `reason` says why a part is null.

    They are two curves, and the test is paired; or with `curve`, two subgroups, and it is unpaired.
    """

    a: str
    b: str
    curve: NotRequired[str]
    difference: float | None
    lower: float | None
    upper: float | None
    z: float | None
    p_value: float | None
    reason: NotRequired[str]
