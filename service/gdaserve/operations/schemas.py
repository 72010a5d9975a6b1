"""What the operations take and give. Pydantic writes the OpenAPI schema from these shapes."""

from typing import Annotated, Literal, NotRequired

from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr
from typing_extensions import TypedDict

from gdaserve.about import About
from gdaserve.gaussian.fit.kinds import Kind
from gdaserve.metrics.results import Assessment, Comparison, Curve
from gdaserve.models.accounting import Rows
from gdaserve.models.model import Selection
from gdaserve.operations.options import Direction
from gdaserve.operations.subgroups import SubgroupRoc

Measurement = Annotated[float, Field(strict=True, allow_inf_nan=False)] | None
Values = Annotated[list[Measurement], Field(fail_fast=True)]
# A text feature's value may be a number or a boolean, as a label may.
Cell = Annotated[StrictInt | Measurement | StrictStr | StrictBool, Field(union_mode="left_to_right")]
Cells = Annotated[list[Cell], Field(fail_fast=True)]
# Larger numbers would lose digits on their way back.
Id = (
    StrictStr
    | Annotated[StrictInt, Field(ge=-(2**63), le=2**64 - 1)]
    | Annotated[StrictFloat, Field(gt=-(2**53), lt=2**53)]
    | None
)


class ModelId(TypedDict):
    name: Annotated[str, About("The model's name.")]
    version: Annotated[str, About("It changes whenever the model's answers do.")]


# `class` is a keyword, so it cannot be declared in a class body.
_Classified = TypedDict("_Classified", {"class": Annotated[str | None, About("The predicted class.")]})


class Prediction(_Classified):
    """For one row. A row with nothing measured has null for its class and its numbers."""

    id: NotRequired[Annotated[Id, About("The row's own id, if it has one.")]]
    posteriors: Annotated[
        dict[str, float] | None, About("The probability of each class.", {"B": 0.2, "M": 0.8})
    ]
    log_odds: Annotated[float | None, About("Of the positive class; if there is none, of the predicted one.")]
    atypical: Annotated[bool, About("The row fits no class, so its posteriors deserve no trust.")]
    atypical_features: NotRequired[Annotated[list[str], About("The features that make it so.")]]
    missing: NotRequired[Annotated[list[str], About("The features that were not measured.")]]
    pooled: NotRequired[Annotated[list[str], About("The text features whose value counted as a rare one.")]]
    informative_gaps: NotRequired[
        Annotated[list[str], About("With `explain`: the missing features whose absence counted as evidence.")]
    ]
    log_densities: NotRequired[
        Annotated[dict[str, float], About("With `explain`: by class.", {"B": -9.1, "M": -2.3})]
    ]
    distances: NotRequired[
        Annotated[dict[str, float], About("With `explain`: Mahalanobis, by class.", {"B": 4.2, "M": 1.1})]
    ]
    contributions: NotRequired[
        Annotated[dict[str, float], About("With `explain`: log-odds by feature.", {"radius_mean": 1.5})]
    ]
    baseline: NotRequired[Annotated[float, About("With `explain`: the rest of `log_odds`.")]]
    discriminants: NotRequired[Annotated[list[float], About("With `explain`, for LDA: LD1, LD2, …")]]


class Decision(TypedDict, total=False):
    """The rule in force, where it is not "the most probable class"."""

    source: Annotated[Literal["model", "request"], About("Whose rule it is.")]
    threshold: Annotated[float, About("Positive when that class's posterior is above this.")]
    threshold_log_odds: Annotated[float, About("The same cut in log-odds.")]
    costs: Annotated[dict[str, float], About("The cost of getting each class wrong.", {"B": 1, "M": 5})]
    min_sensitivity: Annotated[float, About("The goal for which the fit chose the cut.")]
    min_specificity: Annotated[float, About("The goal for which the fit chose the cut.")]


class PredictResponse(TypedDict):
    """The predictions, and the model that made them."""

    model: Annotated[ModelId, About("The model that answered.")]
    positive: Annotated[str | None, About("The class of interest, if there is one.")]
    decision: NotRequired[
        Annotated[Decision, About("The rule in force, unless the most probable class is taken.")]
    ]
    rows: NotRequired[Annotated[Rows, About("For a file: what became of its rows.")]]
    notes: NotRequired[Annotated[list[str], About("For a file: what to know about how it was read.")]]
    predictions: Annotated[list[Prediction], About("One for each row, in order.")]


class Basis(TypedDict, total=False):
    """What was judged, and the settings that were in force."""

    target: Annotated[str, About("The label column.")]
    confidence: Annotated[float, About("The level of the intervals.")]
    score: Annotated[str, About("The column that was judged against the threshold.")]
    direction: Annotated[Direction, About("Its end that means positive.")]
    predicted: Annotated[str, About("The column of predictions that was judged.")]
    by: Annotated[str, About("The column of the subgroups.")]
    group: Annotated[str, About("The column of the subjects.")]
    priors: Annotated[dict[str, float], About("By class.", {"B": 0.2, "M": 0.8})]
    costs: Annotated[dict[str, float], About("By class.", {"B": 1, "M": 5})]
    threshold: Annotated[float, About("The cut on the posterior or the score.")]
    threshold_log_odds: Annotated[float, About("The cut in log-odds.")]
    decision: Annotated[Decision, About("The model's own rule, if that was in force.")]
    prevalence: Annotated[float, About("The prevalence for PPV and NPV, if it was given.")]


class Evaluation(Assessment):
    """How well a model or a column does on labelled rows."""

    model: Annotated[ModelId | None, About("Null when a column was judged.")]
    positive: Annotated[str | None, About("The class of interest, if there is one.")]
    basis: Annotated[Basis, About("What was judged, and how.")]
    rows: Annotated[Rows, About("What became of the table's rows.")]
    notes: Annotated[list[str], About("What to know about how the table was read.")]
    overlap: NotRequired[
        Annotated[
            float, About("The estimated share of the rows that the model was fitted on, if clearly above 0.")
        ]
    ]
    subgroups: NotRequired[
        Annotated[dict[str, "Evaluation"], About("With `by`: the same for each of its values.")]
    ]
    unassigned: NotRequired[Annotated[int, About("With `by`: the used rows that are in no subgroup.")]]
    comparisons: NotRequired[
        Annotated[list[Comparison], About("With two subgroups: the test of their AUCs.")]
    ]


class Roc(TypedDict):
    """ROC curves on the same rows, and their comparison."""

    positive: Annotated[str, About("The class of interest.")]
    confidence: Annotated[float, About("The level of the intervals.")]
    rows: Annotated[Rows, About("What became of the table's rows.")]
    curves: Annotated[list[Curve], About("One for each model and score.")]
    comparisons: Annotated[list[Comparison], About("For each pair of curves, and of two subgroups.")]
    notes: Annotated[list[str], About("What to know about how the table was read.")]
    by: NotRequired[Annotated[str, About("The column of the subgroups.")]]
    subgroups: NotRequired[
        Annotated[dict[str, SubgroupRoc], About("With `by`: the same for each of its values.")]
    ]
    unassigned: NotRequired[Annotated[int, About("With `by`: the used rows that are in no subgroup.")]]


class CardValidation(Evaluation):
    """How the model does on rows that it was not fitted on."""

    method: Annotated[str, About("A test file, or the kind of cross-validation.")]


class Discriminant(TypedDict):
    """score = weights·x − bias"""

    weights: Annotated[dict[str, float], About("By feature.", {"radius_mean": 1.5})]
    bias: Annotated[float, About("It is taken from the weighted sum.")]


class MixtureMember(TypedDict):
    """One of the members whose evidence a mixture adds up."""

    components: Annotated[int, About("Its number of Gaussians.")]
    covariances: Annotated[str, About("The form of their covariances.")]
    transform: Annotated[bool, About("Whether it works on transformed features.")]
    say: Annotated[float, About("The weight of its evidence, in a row with no gaps.")]


class Chosen(TypedDict):
    """What tuning chose."""

    blend: Annotated[float, About("From 0, a covariance for each class, to 1, a pooled one.")]
    shrinkage: Annotated[float, About("From 0, full covariances, to 1, diagonal ones.")]
    transform: Annotated[bool, About("Whether the features are transformed.")]


class Training(TypedDict):
    """What the model was fitted on. Most is null for a model that was fitted elsewhere."""

    file: Annotated[str | None, About("The name of the data.")]
    digest: Annotated[str | None, About("Its SHA-256; null if the fitted file does not say.")]
    release: Annotated[str | None, About("The gdaserve that fitted it; null if the file does not say.")]
    target: Annotated[str, About("The label column.")]
    rows: Annotated[int | None, About("The rows that were used.")]
    counts: Annotated[dict[str, int] | None, About("Those rows by class.", {"B": 282, "M": 173})]
    left_out: Annotated[dict[str, str], About("The reason for each unused column.", {"id": "an id"})]
    notes: Annotated[list[str], About("What to know about how the table was read.")]


class ModelSummary(ModelId):
    kind: Annotated[Kind, About("How it was fitted.")]
    features: Annotated[list[str], About("The columns that it needs, in the order of an array.")]
    classes: Annotated[list[str], About("The labels that it predicts.")]
    positive: Annotated[str | None, About("The class of interest, if there is one.")]
    description: NotRequired[Annotated[str, About("What it is for, in its author's words.")]]


class ModelList(TypedDict):
    default: Annotated[str | None, About("The model that answers if none is named.")]
    models: Annotated[list[ModelSummary], About("All that are served.")]


class Card(ModelSummary):
    """One model. In its parameters, a text is a column `feature=value` for each value but the first."""

    priors: Annotated[dict[str, float], About("By class.", {"B": 0.2, "M": 0.8})]
    means: Annotated[
        dict[str, dict[str, float]], About("By class, then by feature.", {"M": {"radius_mean": 1.5}})
    ]
    covariances: NotRequired[
        Annotated[
            dict[str, list[list[float]]],
            About("A matrix for each class, or the one `pooled`.", {"pooled": [[1.0]]}),
        ]
    ]
    discriminants: NotRequired[Annotated[list[Discriminant], About("For LDA: LD1, LD2, …")]]
    tuning: NotRequired[Annotated[Chosen, About("For a tuned model.")]]
    mixtures: NotRequired[Annotated[list[MixtureMember], About("For a mixture.")]]
    transform: NotRequired[
        Annotated[
            dict[str, dict[str, float]], About("If means and covariances are of transformed features: how.")
        ]
    ]
    atypical_distance: Annotated[float, About("A row further than this from every class is atypical.")]
    training: Annotated[Training, About("What it was fitted on.")]
    validation: Annotated[CardValidation | None, About("Null for a model that was fitted elsewhere.")]
    levels: NotRequired[
        Annotated[dict[str, list[str]], About("Each text feature's values.", {"site": ["north", "south"]})]
    ]
    pooled: NotRequired[Annotated[list[str], About("The text features that also take other values.")]]
    informative_gaps: NotRequired[
        Annotated[
            dict[str, dict[str, float]],
            About(
                "The features whose absence is evidence, with each class's share of gaps in training.",
                {"lactate": {"ill": 0.1, "well": 0.8}},
            ),
        ]
    ]
    na_values: NotRequired[Annotated[list[str], About('Its own further spellings of "missing".')]]
    decision: NotRequired[
        Annotated[Decision, About("Its own rule, unless the most probable class is taken.")]
    ]
    strengths: NotRequired[
        Annotated[
            dict[str, float],
            About(
                "Each feature's share of the held-out log score that is lost without it.",
                {"radius_mean": 0.6},
            ),
        ]
    ]
    selection: NotRequired[Annotated[Selection, About("If the fit chose the features.")]]
    usual: Annotated[
        dict[str, list[float]],
        About("Each number's range, from 5% to 95% of any class.", {"radius_mean": [9, 23]}),
    ]
    example: Annotated[dict[str, float | str], About("A typical row.", {"radius_mean": 17.3})]
    sample_file: NotRequired[Annotated[str, About("The address of a labelled file to try, if there is one.")]]


class Axis(TypedDict):
    feature: Annotated[str, About("The feature along it.")]
    start: Annotated[float, About("Its least value.")]
    end: Annotated[float, About("Its greatest value.")]


class Territory(TypedDict):
    """A class in the plane, as [x, y] points in the features' own units."""

    centre: Annotated[list[float], About("Its mean.")]
    ellipse: Annotated[list[list[float]], About("The outline that holds 95% of it.")]
    region: Annotated[
        list[list[list[float]]], About("Where it is predicted: rings to fill by the even-odd rule.")
    ]


class Plane(TypedDict):
    """The model on two of its features, with the others not measured."""

    model: Annotated[ModelId, About("The model that is drawn.")]
    x: Annotated[Axis, About("Across.")]
    y: Annotated[Axis, About("Upwards.")]
    classes: Annotated[dict[str, Territory], About("By class.")]
