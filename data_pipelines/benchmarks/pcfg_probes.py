"""The three tests of Hupkes et al. (2020) that compare a system's outputs with one another.

Each takes the system as a function from sources to outputs. Two abstentions do not agree.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from compozoo.data_pipelines.examples import Example, Predict, normalize


class Unrolled(NamedTuple):
    """An example, and its functions applied one at a time. A step's target is a placeholder such as `*1`."""

    whole: Example
    steps: Sequence[Example]


def _outputs(predict: Predict, sources: Iterable[str]) -> list[str]:
    sources = list(sources)
    distinct = list(dict.fromkeys(sources))
    outputs = dict(zip(distinct, predict(distinct), strict=True)) if distinct else {}
    return [normalize(outputs[source] or "") for source in sources]


def _agreement(first: Sequence[str], second: Sequence[str], examples: Sequence[Example]) -> dict[str, float]:
    agree = [bool(one) and one == other for one, other in zip(first, second, strict=True)]
    right = [same and one == row.target for same, one, row in zip(agree, first, examples, strict=True)]
    return {
        "n": len(examples),
        "consistency": sum(agree) / len(examples),
        "consistent_correct": sum(right) / len(examples),
        "consistent_wrong": (sum(agree) - sum(right)) / len(examples),
    }


def substitutivity(
    predict: Predict, examples: Sequence[Example], twins: Sequence[Example]
) -> dict[str, float]:
    """How often the output stays the same when functions are replaced by their synonyms."""
    plain, synonymous = (_outputs(predict, (row.source for row in rows)) for rows in (examples, twins))
    return _agreement(plain, synonymous, examples)


def localism(predict: Predict, samples: Sequence[Unrolled]) -> dict[str, float]:
    """How often the output for a whole is what the system gets from its own outputs for the parts."""
    known: list[dict[str, str]] = [{} for _ in samples]
    latest = dict.fromkeys(range(len(samples)), "start")
    for depth in range(max(len(sample.steps) for sample in samples)):
        # A sample ends early if the system abstains on one of its steps.
        steps = {i: samples[i].steps[depth] for i in latest if latest[i] and depth < len(samples[i].steps)}
        sources = (" ".join(known[i].get(word, word) for word in steps[i].source.split()) for i in steps)
        for i, output in zip(steps, _outputs(predict, sources), strict=True):
            known[i][steps[i].target] = latest[i] = output
    wholes = [sample.whole for sample in samples]
    return _agreement(_outputs(predict, (row.source for row in wholes)), list(latest.values()), wholes)


def overgeneralisation(
    predict: Predict, by_rule: Sequence[Example], by_exception: Sequence[Example]
) -> dict[str, float]:
    """On the exceptions in train: how often the output follows the rule, and how often the exception."""
    outputs = _outputs(predict, (row.source for row in by_rule))

    def share(examples: Sequence[Example]) -> float:
        return sum(output == row.target for output, row in zip(outputs, examples, strict=True)) / len(outputs)

    return {"n": len(outputs), "overgeneralised": share(by_rule), "memorised": share(by_exception)}
