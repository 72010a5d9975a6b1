"""Everything that predictions and true classes say about a classifier."""

from collections.abc import Sequence

from gdaserve.arrays import Floats, Ints
from gdaserve.errors import InputError, Remedy
from gdaserve.metrics.agreement import agreement, mcc
from gdaserve.metrics.calibration import calibration
from gdaserve.metrics.clusters import repeated
from gdaserve.metrics.confusion import Decisions, Outcomes, against_rest, confusion, cross_tabulate
from gdaserve.metrics.delong import auc
from gdaserve.metrics.hand_till import multiclass_aucs
from gdaserve.metrics.intervals import undefined
from gdaserve.metrics.likelihood_ratios import likelihood_ratios, predictive_values
from gdaserve.metrics.losses import losses
from gdaserve.metrics.macro import macro
from gdaserve.metrics.net_benefit import net_benefit
from gdaserve.metrics.ranking import Ranking, rank
from gdaserve.metrics.rates import rates
from gdaserve.metrics.results import Assessment, Metric
from gdaserve.metrics.thresholds import chances_of
from gdaserve.stopping import checkpoint

NO_SCORES = "It needs scores, and ready-made predictions have none."
NO_POSTERIORS = "It needs posteriors, which only a model gives."


def assess(
    classes: Sequence[str],
    actual: Ints,
    predicted: Ints,
    *,
    positive: int | None,
    confidence: float,
    prevalence: float | None = None,
    log_odds: Floats | None = None,
    ranking: Ranking | None = None,
    subjects: Ints | None = None,
) -> Assessment:
    """Judge `predicted` against `actual`, which both index `classes`.

    `log_odds` (rows × classes, each class against the rest) comes from a model. `ranking` is the positive
    class's: that of a score column, or the model's own if the caller has it already. `subjects` numbers
    each row's subject from 0, for the intervals and tests; a `ranking` has to be made with them too.
    """
    _check(len(actual), positive, prevalence)
    table = cross_tabulate(actual, predicted, len(classes))
    subjects = repeated(subjects)
    decisions = None if subjects is None else Decisions(actual, predicted, subjects)
    metrics = agreement(table, confidence, decisions)
    result = Assessment(confusion=confusion(classes, table, positive), metrics=metrics)

    if positive is not None:
        if ranking is None and log_odds is not None:
            ranking = rank(log_odds[:, positive], actual == positive, subjects)
        outcomes = against_rest(table, positive, decisions)
        metrics |= rates(outcomes, confidence) | likelihood_ratios(outcomes, confidence)
        if prevalence is not None:
            metrics |= predictive_values(outcomes, prevalence, confidence)
        metrics["auc"] = undefined(NO_SCORES) if ranking is None else auc(ranking, confidence)
        if ranking is not None and log_odds is not None:
            chances = chances_of(ranking.scores)
            result["calibration"] = calibration(ranking, chances, confidence)
            result["net_benefit"] = net_benefit(ranking, chances)

    if len(classes) > 2:
        if log_odds is None:
            overall, each = undefined(NO_POSTERIORS), [undefined(NO_POSTERIORS) for _ in classes]
            if positive is not None and ranking is not None:
                each[positive] = metrics["auc"].copy()
        else:
            overall, each = multiclass_aucs(log_odds, actual, confidence)
            if subjects is not None:
                each = [
                    auc(rank(odds, actual == at, subjects), confidence) for at, odds in enumerate(log_odds.T)
                ]
        metrics.setdefault("auc", overall.copy())
        metrics["hand_till_auc"] = overall
        result["by_class"] = {
            label: _of_class(against_rest(table, index, decisions), each[index], confidence)
            for index, label in enumerate(classes)
        }
        result["macro"] = macro(result["by_class"])

    if log_odds is None:
        metrics |= {"brier": undefined(NO_POSTERIORS), "log_loss": undefined(NO_POSTERIORS)}
    else:
        metrics |= losses(log_odds, actual)
    return result


def _of_class(outcomes: Outcomes, area: Metric, confidence: float) -> dict[str, Metric]:
    checkpoint()
    return {
        **rates(outcomes, confidence),
        **likelihood_ratios(outcomes, confidence),
        "auc": area,
        "mcc": mcc(outcomes.table()),
    }


def _check(rows: int, positive: int | None, prevalence: float | None) -> None:
    if not rows:
        raise InputError("There is no row to judge.", "give rows that have a label")
    if prevalence is not None and positive is None:
        raise InputError("A prevalence is that of one class.", Remedy("name one with {}", "positive"))
    if prevalence is not None and not 0 < prevalence < 1:
        raise InputError(f"The prevalence is {prevalence:g}.", "give a share above 0 and below 1")
