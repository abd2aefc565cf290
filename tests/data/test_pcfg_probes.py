import pytest

from compozoo import load_data
from compozoo.data_pipelines.benchmarks import pcfg_probes
from compozoo.data_pipelines.examples import Example
from compozoo.data_pipelines.generators.pcfg_language import interpret


def oracle(sources):
    return [interpret(source) for source in sources]


def scripted(outputs):
    return lambda sources: [outputs.get(source, "") for source in sources]


def test_substitutivity_counts_agreement_right_or_wrong_but_not_two_abstentions():
    plain = [Example(name, "right") for name in "abcd"]
    twins = [Example(name, "right") for name in "ABCD"]
    system = scripted({"a": "right", "A": "right", "b": "wrong", "B": "wrong", "c": "right", "C": "wrong"})
    assert pcfg_probes.substitutivity(system, plain, twins) == {
        "n": 4,
        "consistency": 0.5,
        "consistent_correct": 0.25,
        "consistent_wrong": 0.25,
    }


def test_localism_feeds_back_the_systems_own_outputs():
    steps = [Example("echo A1", "*1"), Example("reverse *1", "A1 A1")]
    sample = pcfg_probes.Unrolled(Example("reverse echo A1", "A1 A1"), steps)
    local = {"echo A1": "B2", "reverse B2": "C3", "reverse echo A1": "C3"}
    assert pcfg_probes.localism(scripted(local), [sample])["consistent_wrong"] == 1
    assert pcfg_probes.localism(scripted(local | {"reverse B2": "D4"}), [sample])["consistency"] == 0
    assert pcfg_probes.localism(scripted({"reverse echo A1": "C3"}), [sample])["consistency"] == 0


@pytest.mark.data
def test_the_interpreter_is_consistent_and_always_follows_the_rule():
    probes = load_data("pcfg/substitutivity").probes
    for name, n in {"substitutivity": 10000, "localism": 9567}.items():
        figures = probes[name](oracle)
        assert (figures["n"], figures["consistent_correct"]) == (n, 1)
    exceptions = load_data("pcfg/overgeneralisation:ratio=0.0001")
    probe = exceptions.probes["overgeneralisation"]
    assert probe(oracle) == {"n": 9, "overgeneralised": 1, "memorised": 0}
    assert probe(scripted({row.source: row.target for row in exceptions["test"]}))["memorised"] == 1
