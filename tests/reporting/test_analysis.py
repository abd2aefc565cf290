"""The figures behind a report, against hand calculations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from compozoo.data_pipelines.examples import Example
from compozoo.reporting.report.breakdowns import accuracy_by, bin_centres
from compozoo.reporting.report.comparison import Change
from compozoo.reporting.report.depths import depths
from compozoo.reporting.report.error_kinds import Kind, differences, error_kind
from compozoo.reporting.report.runs import Row

EATS = "eat . agent ( x _ 1 , Emma ) AND eat . theme ( x _ 1 , Liam )"


def row(target="", prediction=None, hit_limit=False):
    correct = prediction == target
    return Row(
        source="", target=target, category="", prediction=prediction, correct=correct, hit_limit=hit_limit
    )


@pytest.mark.parametrize(
    ("prediction", "kind"),
    [
        (None, Kind.NO_OUTPUT),
        (EATS.replace("Emma", "Lina"), Kind.LEXICAL),
        (EATS.replace("eat", "see"), Kind.LEXICAL),
        (EATS.replace("eat", "see").replace("Emma", "Lina"), Kind.STRUCTURE),
        (EATS.replace("theme", "recipient"), Kind.STRUCTURE),
        (EATS.replace("1", "2"), Kind.STRUCTURE),
        (EATS.removeprefix("eat . "), Kind.STRUCTURE),
        (EATS.partition(" AND")[0], Kind.STOPPED_EARLY),
        (EATS + " AND", Kind.RAN_ON),
    ],
)
def test_kinds_of_error(prediction, kind):
    assert error_kind(row(EATS, prediction)) is kind


def test_the_limit_and_an_unseen_token_come_before_the_shape():
    cut = row("A B C", "A B", hit_limit=True)
    assert (error_kind(cut), error_kind(cut, unseen=True)) == (Kind.HIT_LIMIT, Kind.UNSEEN_TOKEN)
    assert error_kind(row("?x0 a M1", "?x1 a M1")) is Kind.STRUCTURE


@given(*[st.lists(st.sampled_from(["a", "b", "ab"]))] * 2)
def test_the_differences_turn_gold_into_the_output(gold, output):
    edited = list(gold)
    for start, end, first, last in reversed(differences(gold, output)):
        edited[start:end] = output[first:last]
    assert edited == output


def test_the_paired_interval_by_hand():
    # With half a row in each cell: (30.5 - 10.5) / 102 ± 1.96 * sqrt(41 - 20 ** 2 / 102) / 102.
    assert Change(100, 30, 10).interval() == pytest.approx((0.0791, 0.3131), abs=1e-4)


@pytest.mark.parametrize(("n", "fixed", "broken"), [(50, 0.2, 0.1), (1000, 0.03, 0.01), (200, 0.1, 0.6)])
def test_the_paired_interval_covers_the_truth_95_times_in_100(n, fixed, broken):
    draws = np.random.default_rng(0).multinomial(n, [fixed, broken, 1 - fixed - broken], 4000)
    ends = np.array([Change(n, *draw[:2]).interval() for draw in draws])
    assert np.mean((ends[:, 0] <= fixed - broken) & (fixed - broken <= ends[:, 1])) == pytest.approx(
        0.95, abs=0.015
    )


def test_accuracy_by_length():
    rows = [row("a", "a"), row("a", "b"), row("a a a", "a a a")]
    assert accuracy_by(rows, lambda row: len(row.target.split()), bin_centres([1, 1, 3])) == {1: 50, 3: 100}
    assert bin_centres(range(100))[7] == 7 and len(set(bin_centres(range(100)).values())) == 20


@pytest.mark.parametrize(
    ("targets", "expected"),
    [
        (["f ( a )", "f ( g ( a ) , b )"], [1, 2]),
        ([EATS, "say . ccomp ( x _ 0 , x _ 1 ) AND " + EATS], [1, 2]),
        (["A B", "A"], []),
    ],
)
def test_depth_is_read_from_the_targets_notation(tmp_path, targets, expected):
    examples = [Example(str(number), target) for number, target in enumerate(targets)]
    assert list(depths(str(tmp_path), "test", examples)[1].values()) == expected
