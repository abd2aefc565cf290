from itertools import pairwise

import pytest

from compozoo import UserError, load_data
from compozoo.data_pipelines.generators import pcfg_language as language


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("copy A1 B2", "A1 B2"),
        ("reverse A1 B2 C3", "C3 B2 A1"),
        ("shift A1 B2 C3", "B2 C3 A1"),
        ("swap_first_last A1 B2 C3 D4", "D4 B2 C3 A1"),
        ("repeat_twin A1 B2", "A1 B2 A1 B2"),
        ("echo A1 B2", "A1 B2 B2"),
        ("append prepend A1 , B2 , C3", "B2 A1 C3"),
        ("remove_first A1 , remove_second B2 , C3", "B2"),
    ],
)
def test_meaning_worked_by_hand(source, target):
    assert language.interpret(source) == target
    assert language.write(language.parse(source)) == source


@pytest.mark.parametrize(
    "source", ["", "copy", "append A1", "A1 , B2", "A1 copy B2", "copy " * 5000 + "A1", "repeat " * 40 + "A1"]
)
def test_malformed_or_enormous_expressions_are_refused(source):
    with pytest.raises(UserError):
        language.interpret(source)


@pytest.mark.data
def test_semantics_give_every_official_target():
    rows = [*load_data("pcfg")["dev"], *load_data("pcfg")["test"]]
    rows += [*load_data("pcfg/productivity")["test"], *load_data("pcfg/systematicity")["test"]]
    assert len(rows) == 36_089
    assert [row.source for row in rows if language.interpret(row.source) != row.target] == []


def test_generated_rows_carry_their_derivation():
    for row in load_data("generated/pcfg-like:size=300")["train"]:
        assert row.structure == language.parse(row.source)
        assert row.target == language.interpret(row.source)


def test_systematicity_pairs_are_in_every_test_row_and_no_other():
    data = load_data("generated/pcfg-like:size=800,test=systematicity")
    for split in data.splits:
        found = {
            bool(set(pairwise(row.source.split())) & set(language.HELD_OUT_PAIRS)) for row in data[split]
        }
        assert found == {split == "test"}


def test_productivity_tests_more_than_eight_functions():
    data = load_data("generated/pcfg-like:size=800,test=productivity")
    counts = {name: [sum(map(str.islower, row.source.split())) for row in data[name]] for name in data.splits}
    assert max(counts["train"] + counts["dev"]) == 8
    assert min(counts["test"]) == 9


@pytest.mark.data
def test_a_generated_train_has_the_official_gap_and_no_official_source():
    data = load_data("pcfg/productivity:train=generated")
    functions = {*language.UNARY, *language.BINARY}
    assert max(sum(word in functions for word in row.source.split()) for row in data["train"]) == 8
    assert data["test"] == load_data("pcfg/productivity")["test"]
    assert {row.source for row in data["train"]}.isdisjoint(row.source for row in data["dev"])


def test_a_train_with_synonyms_cannot_be_generated():
    with pytest.raises(UserError, match="pcfg/substitutivity"):
        load_data("pcfg/substitutivity:train=generated")
