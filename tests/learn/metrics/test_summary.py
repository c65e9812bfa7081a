import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from redshank.learn.metrics.costs import KDD_FAMILIES, costs_for
from redshank.learn.metrics.intervals import proportion
from redshank.learn.metrics.ranking import Ranking
from redshank.learn.metrics.summary import Trial, Yardstick, summarise
from redshank.schema.evaluation import Estimate

YARDSTICK = Yardstick(KDD_FAMILIES, costs_for(KDD_FAMILIES), 0.01)


def trial(truth, scores, predicted, named=None):
    arrays = map(np.array, (truth, scores, predicted, predicted if named is None else named))
    return Trial(*arrays, 1.0, 0.5, ())


def noisy(seed, rows=500, decimals=1):
    random = np.random.default_rng(seed)
    truth = random.choice(5, rows, p=[0.6, 0.2, 0.1, 0.05, 0.05])
    scores = (random.normal(size=rows) + 1.5 * (truth > 0)).round(decimals)
    names = np.where(random.random(rows) < 0.7, np.maximum(truth, 1), random.integers(1, 5, rows))
    return trial(truth, scores, np.where(scores > 0.8, names, 0))


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_the_metrics_are_those_of_scikit_learn_even_with_ties(decimals):
    run = noisy(1, decimals=decimals)
    result, attack, alarm = summarise("d", [run], YARDSTICK), run.truth > 0, run.predicted > 0
    expected = {
        "detection_rate": metrics.recall_score(attack, alarm),
        "specificity": metrics.recall_score(~attack, ~alarm),
        "false_alarm_rate": 1 - metrics.recall_score(~attack, ~alarm),
        "accuracy": metrics.accuracy_score(attack, alarm),
        "error_rate": metrics.zero_one_loss(attack, alarm),
        "precision": metrics.precision_score(attack, alarm),
        "f1": metrics.f1_score(attack, alarm),
        "roc_auc": metrics.roc_auc_score(attack, run.scores),
        "pr_auc": metrics.average_precision_score(attack, run.scores),
        "class_accuracy": metrics.accuracy_score(run.truth, run.predicted),
        "precision_at_attack_share": metrics.precision_score(
            attack, alarm, sample_weight=np.where(attack, 0.01 / attack.sum(), 0.99 / (~attack).sum())
        ),
    }
    assert {name: result.metrics[name].value for name in expected} == pytest.approx(expected)
    assert all(each.low < each.value < each.high for each in result.metrics.values())
    matrix = [list(row.values()) for row in result.confusion.values()]
    assert matrix == metrics.confusion_matrix(run.truth, run.predicted).tolist()
    recalls = [each.recall.value for each in result.classes.values()]
    assert recalls == pytest.approx(metrics.recall_score(run.truth, run.predicted, average=None))
    assert np.trapezoid(*np.array(result.roc).T[::-1]) == pytest.approx(expected["roc_auc"], abs=0.005)


@pytest.mark.parametrize(("hits", "trials"), [(0, 20), (3, 20), (20, 20), (999, 300_000)])
def test_a_proportion_has_wilsons_interval(hits, trials):
    found = proportion(hits, trials)
    assert (found.low, found.high) == pytest.approx(stats.binomtest(hits, trials).proportion_ci(method="wilson"))


def test_the_interval_of_the_auc_covers_the_truth_about_19_times_in_20():
    runs, true_area = (noisy(seed, decimals=9) for seed in range(400)), stats.norm.cdf(1.5 / np.sqrt(2))
    areas = [Ranking.of(run.truth > 0, run.scores).roc_auc() for run in runs]
    assert 0.92 < np.mean([area.low < true_area < area.high for area in areas]) < 0.98


def test_scores_of_different_fits_are_never_ranked_together():
    result = summarise("d", [trial([0, 1], [1, 2], [0, 1]), trial([0, 1], [10, 20], [0, 0])], YARDSTICK)
    assert (result.metrics["roc_auc"].value, result.metrics["detection_rate"].value) == (1, 0.5)


def test_what_is_undefined_is_none():
    result = summarise("d", [trial([0, 0], [1, 2], [0, 0])], YARDSTICK)
    undefined = {name for name, found in result.metrics.items() if found == Estimate()}
    assert set(result.metrics) - undefined == {
        "false_alarm_rate", "specificity", "accuracy", "error_rate", "class_accuracy", "macro_recall", "cost",
    }  # fmt: skip
    assert result.roc == []


def test_kdd_classes_get_the_contests_prices_and_others_plain_ones():
    prices = costs_for(["normal", "r2l", "probe", "r2l"]).prices[:, :-1]
    assert prices.tolist() == [[0, 2, 1, 2], [4, 0, 2, 0], [1, 2, 0, 2], [4, 0, 2, 0]]
    assert costs_for(["normal", "dos", "worms"]).prices.tolist() == [[0, 1, 1, 1], [5, 0, 0, 0], [5, 0, 0, 0]]


def test_an_alarm_with_no_class_is_shown_as_such_but_priced_by_its_best_guess():
    result = summarise("d", [trial([0, 2, 4], [0, 1, 1], [0, 5, 5], named=[0, 2, 2])], YARDSTICK)
    assert result.confusion["r2l"] == {"normal": 0, "dos": 0, "r2l": 0, "anomaly": 1}
    assert (result.metrics["cost"].value, result.metrics["class_accuracy"].value) == pytest.approx((2 / 3, 2 / 3))


def test_a_class_called_anomaly_takes_the_alarms_with_no_class():
    yardstick = Yardstick(["normal", "anomaly"], costs_for(["normal", "anomaly"]), 0.01)
    result = summarise("d", [trial([0, 1, 1], [0, 1, 1], [0, 1, 2], named=[0, 1, 1])], yardstick)
    assert result.confusion["anomaly"] == {"normal": 0, "anomaly": 2}
