import numpy as np
import pytest
import scipy.stats
from sklearn.metrics import roc_auc_score, roc_curve

from doppel.evaluation.data.datasets import Protocol
from doppel.evaluation.experiments import ranks
from doppel.evaluation.roc import UNSCORED, Roc
from doppel.evaluation.trial import score_pairs, summarise


@pytest.mark.parametrize("decimals", [0, 1, 6])
def test_the_curve_is_scikit_learns_with_and_without_ties(decimals):
    rng = np.random.default_rng(decimals)
    same = rng.random(500) < 0.3
    scores = (rng.normal(size=500) + same).round(decimals)
    curve = Roc.of(scores, same)
    for ours, theirs in zip(curve, roc_curve(same, scores, drop_intermediate=False), strict=True):
        np.testing.assert_allclose(ours, theirs)
    assert curve.area == pytest.approx(roc_auc_score(same, scores))


def test_two_gaussians_have_the_figures_that_theory_gives():
    same = np.arange(400_000) % 2 == 0
    curve = Roc.of(np.random.default_rng(0).normal(size=len(same)) + 2 * same, same)
    normal = scipy.stats.norm
    assert curve.equal_error == pytest.approx(normal.sf(1), abs=0.002)
    assert curve.equal_error_threshold == pytest.approx(1, abs=0.02)
    assert curve.true_accepts_at(0.001) == pytest.approx(normal.sf(normal.isf(0.001) - 2), abs=0.01)


@pytest.mark.parametrize(("scores", "error"), [([2, 2, 1, 1], 0), ([1, 1, 2, 2], 1), ([1, 1, 1, 1], 0.5)])
def test_the_extremes(scores, error):
    assert Roc.of(scores, [True, True, False, False]).equal_error == error


def test_one_kind_of_pair_is_refused():
    with pytest.raises(ValueError, match="pairs of different people"):
        Roc.of([1, 2], [True, True])


def test_a_face_that_is_not_found_costs_its_pair():
    values = {0: 1.0, 1: 1.0, 2: None, 3: 5.0}
    a, b = np.array([(0, 1)] * 3 + [(0, 2)] + [(0, 3)] * 4).T
    protocol = Protocol("", a, b, np.arange(8) < 4, np.arange(8) % 2)
    scores = score_pairs(values, lambda x, y: -abs(x - y), protocol)
    assert scores[3] == UNSCORED
    summary = summarise(scores, protocol)
    assert (summary["accuracy"], summary["folds"], summary["unscored"]) == (75, [100, 50], 1)
    assert summary["spread"] == pytest.approx(np.std([100, 50], ddof=1), abs=0.01)


def test_the_rank_measures():
    rng = np.random.default_rng(3)
    a, b = rng.permutation(41), rng.permutation(41)
    assert ranks.spearman(a, b) == pytest.approx(scipy.stats.spearmanr(a, b).statistic)
    agreements = np.sign(a[:, None] - a) * np.sign(b[:, None] - b)
    assert ranks.kendall(a, b) == pytest.approx(agreements.sum() / (41 * 40))
    assert (ranks.footrule(a, a), ranks.footrule(a, 40 - a)) == (1, 0)
