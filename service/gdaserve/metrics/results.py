"""The shapes of the results. The API's schemas and the fitted file are built from them.

No result holds NaN or an infinity, and every number in one is a plain Python number.
"""

from typing import Annotated, Literal, NotRequired

from typing_extensions import TypedDict

from gdaserve.about import About

CONFIDENCE = 0.95  # the level of an interval, unless a request names another

Scale = Literal["linear", "log", "symlog"]


class Metric(TypedDict):
    """A statistic with its interval, where it has one."""

    value: Annotated[float | None, About("Null if it is undefined.")]
    lower: NotRequired[Annotated[float, About("The lower end of the interval.")]]
    upper: NotRequired[Annotated[float, About("The upper end of the interval.")]]
    reason: NotRequired[Annotated[str, About("Why the value or its interval is undefined.")]]


class Confusion(TypedDict):
    """The table of predicted against true classes. The four cells need a positive class."""

    classes: Annotated[list[str], About("The order of the rows and the columns.")]
    rows: Annotated[Literal["predicted"], About("What the rows of `counts` are.")]
    columns: Annotated[Literal["actual"], About("What its columns are.")]
    counts: Annotated[
        list[list[int]], About("`counts[i][j]` rows were predicted as class i and are class j.")
    ]
    tp: NotRequired[Annotated[int, About("True positives.")]]
    fp: NotRequired[Annotated[int, About("False positives.")]]
    fn: NotRequired[Annotated[int, About("False negatives.")]]
    tn: NotRequired[Annotated[int, About("True negatives.")]]


class CalibrationBin(TypedDict):
    """The rows with like posteriors."""

    start: Annotated[float, About("Their posterior is above this.")]
    end: Annotated[float, About("Their posterior is at most this.")]
    rows: Annotated[int, About("How many they are.")]
    predicted: Annotated[float, About("Their mean posterior.")]
    observed: Annotated[Metric, About("The share of them that is positive.")]


class Calibration(TypedDict):
    """Posteriors against outcomes."""

    bins: Annotated[list[CalibrationBin], About("The points of the calibration curve.")]
    slope: Annotated[Metric, About("Of the outcome on the log-odds; 1 is perfect.")]
    intercept: Annotated[Metric, About("With the slope held at 1; 0 is perfect.")]


class NetBenefit(TypedDict):
    """A decision curve. Acting on no row gives 0."""

    threshold: Annotated[list[float], About("The posteriors above which one would act.")]
    model: Annotated[list[float], About("The net benefit of acting on the model.")]
    treat_all: Annotated[list[float], About("The net benefit of acting on every row.")]


class Assessment(TypedDict):
    """Everything that predictions and true classes say about a classifier."""

    confusion: Annotated[Confusion, About("Predicted against true classes.")]
    metrics: Annotated[dict[str, Metric], About("The statistics, by name.")]
    by_class: NotRequired[
        Annotated[dict[str, dict[str, Metric]], About("With over two classes: each against the rest.")]
    ]
    macro: NotRequired[Annotated[dict[str, Metric], About("The means of those over the classes.")]]
    calibration: NotRequired[Annotated[Calibration, About("For a model with a positive class.")]]
    net_benefit: NotRequired[Annotated[NetBenefit, About("For a model with a positive class.")]]


class Points(TypedDict):
    """A ROC curve from (0, 0) to (1, 1)."""

    threshold: Annotated[list[float | None], About("The cut at each point; null where none reaches it.")]
    threshold_log_odds: NotRequired[
        Annotated[list[float | None], About("The same in log-odds, for a model.")]
    ]
    fpr: Annotated[list[float], About("The false positive rate: 1 − specificity.")]
    tpr: Annotated[list[float], About("The true positive rate: sensitivity.")]


class Best(TypedDict):
    """The recommended threshold."""

    threshold: Annotated[float | None, About("The cut on the posterior or the score.")]
    threshold_log_odds: NotRequired[Annotated[float | None, About("The same in log-odds, for a model.")]]
    sensitivity: Annotated[float, About("At that cut.")]
    specificity: Annotated[float, About("At that cut.")]
    rule: Annotated[str, About("How it was chosen.")]


class PrecisionRecall(TypedDict):
    """The precision-recall curve, at the ROC curve's thresholds from the second on."""

    recall: Annotated[list[float], About("The share of the positive rows that is found.")]
    precision: Annotated[list[float], About("The share of the flagged rows that is positive.")]


class PartialAuc(TypedDict):
    """The area under a part of the curve."""

    specificity: Annotated[list[float], About("The range that it covers.")]
    value: Annotated[float, About("The raw area.")]
    standardised: Annotated[float, About("After McClish: 0.5 is chance, and 1 is perfect.")]


class Histogram(TypedDict):
    """The score by class; for a model, the log-odds."""

    scale: Annotated[Scale, About("The axis on which bins are equally wide. `symlog` is asinh(score).")]
    edges: Annotated[list[float], About("One more than there are bins.")]
    positives: Annotated[list[int], About("The positive rows in each bin.")]
    negatives: Annotated[list[int], About("The other rows in each bin.")]


class Band(TypedDict):
    """The curve's confidence limits. Each pair holds alone, not all of them at once."""

    fpr: Annotated[list[float], About("The false positive rates at which they are given.")]
    lower: Annotated[list[float], About("The lower limit of `tpr` at each.")]
    upper: Annotated[list[float], About("The upper limit of `tpr` at each.")]


class Ranked(TypedDict):
    name: Annotated[str, About("Of the model or the column.")]
    source: Annotated[Literal["model", "column"], About("Which of the two it is.")]
    version: NotRequired[Annotated[str, About("The model's version.")]]
    direction: Annotated[Literal["higher", "lower"], About("The end of the score that means positive.")]
    positives: Annotated[int, About("The number of positive rows.")]
    negatives: Annotated[int, About("The number of other rows.")]
    auc: Annotated[Metric, About("The area under the curve, with DeLong's interval.")]


class NoCurve(Ranked):
    """In place of a curve, for a subgroup of one class. `auc` has the reason."""

    partial_auc: Annotated[None, About("Undefined.")]
    average_precision: Annotated[None, About("Undefined.")]
    best: Annotated[None, About("Undefined.")]
    points: Annotated[None, About("Undefined.")]
    precision_recall: Annotated[None, About("Undefined.")]
    histogram: Annotated[None, About("Undefined.")]


class Curve(Ranked):
    """How well one model or score column ranks the positive rows above the others."""

    partial_auc: Annotated[PartialAuc, About("From `partial_specificity` to 1.")]
    average_precision: Annotated[float, About("The area under the precision-recall curve.")]
    best: Annotated[Best, About("The recommended threshold.")]
    points: Annotated[Points, About("The curve itself.")]
    precision_recall: Annotated[PrecisionRecall, About("The precision-recall curve.")]
    histogram: Annotated[Histogram, About("The scores by class.")]
    calibration: NotRequired[Annotated[Calibration, About("For a model.")]]
    band: NotRequired[Annotated[Band, About("With the option `bands`.")]]
    intervals: NotRequired[
        Annotated[dict[str, Metric], About("With `bands`: of `best` and of the other areas.")]
    ]
    overlap: NotRequired[
        Annotated[
            float, About("The estimated share of the rows that the model was fitted on, if clearly above 0.")
        ]
    ]
    subgroup: NotRequired[Annotated[str, About("The value of `by` whose rows these are.")]]


class Comparison(TypedDict):
    """DeLong's test: paired between two curves, or unpaired between two subgroups."""

    a: Annotated[str, About("The first curve or subgroup.")]
    b: Annotated[str, About("The second.")]
    curve: NotRequired[Annotated[str, About("The curve, if `a` and `b` are subgroups.")]]
    difference: Annotated[float | None, About("The AUC of `a` minus that of `b`.")]
    lower: Annotated[float | None, About("The lower end of its interval.")]
    upper: Annotated[float | None, About("The upper end of its interval.")]
    z: Annotated[float | None, About("The test statistic.")]
    p_value: Annotated[float | None, About("Two-sided.")]
    reason: NotRequired[Annotated[str, About("Why a part is null.")]]
