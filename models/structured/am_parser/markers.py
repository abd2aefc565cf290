"""Which rule each function word belongs to, learned by expectation maximization.

The words between two neighbouring content words form a *run*. The tree says which *sites* lie between
those two, in order: the end of one phrase, a place in its parent, the start of the next. Each site emits a
string, often empty, from a distribution of its own. So a word goes to the site that predicts it best: an
article to the node whose definiteness it tells, a case marker to the supertag whose role it tells.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Mapping
from typing import NamedTuple

from compozoo.models.structured.am_parser.supertags import Words

Site = Hashable
Counts = Mapping[tuple[Site, Words], float]

_ROUNDS = 30
_STRING_COST = 3.0
# The chance, per word, of a string that a site was never seen to emit.
_UNSEEN = 1e-9


class Run(NamedTuple):
    sites: tuple[Site, ...]
    words: Words


class Emissions:
    """The probability of each string at each site, in proportion to `counts`."""

    def __init__(self, counts: Counts) -> None:
        totals: dict[Site, float] = defaultdict(float)
        for (site, _), count in counts.items():
            totals[site] += count
        self._table = {key: count / totals[key[0]] for key, count in counts.items()}
        self._splits: dict[Run, tuple[Words, ...]] = {}

    def __call__(self, site: Site, words: Words) -> float:
        return max(self._table.get((site, words), 0.0), _UNSEEN * 0.5 ** len(words))

    def split(self, run: Run) -> tuple[Words, ...]:
        """The likeliest string for each site of the run."""
        if run not in self._splits:
            best: dict[int, tuple[float, tuple[Words, ...]]] = {0: (0.0, ())}
            for site in run.sites:
                best = {
                    stop: max(
                        (score + math.log(self(site, part)), (*parts, part))
                        for start, (score, parts) in best.items()
                        if start <= stop
                        for part in [run.words[start:stop]]
                    )
                    for stop in range(len(run.words) + 1)
                }
            self._splits[run] = best[len(run.words)][1]
        return self._splits[run]


class Estimate(NamedTuple):
    """How often each site emits each string, and the log-likelihood less a cost for each string in use."""

    counts: Counts
    merit: float


def estimate(runs: Mapping[Run, int], favoured: Container[Site] = ()) -> Estimate:
    """Start with all splits alike, except that the `favoured` sites tend to take a word."""

    def start(site: Site, words: Words) -> float:
        # The slight preference for long strings breaks ties.
        return (1 + 0.01 * len(words) ** 2) * (20 if words and site in favoured else 1)

    emissions: Callable[[Site, Words], float] = start
    before = -math.inf
    for done in range(_ROUNDS):
        counts: dict[tuple[Site, Words], float] = defaultdict(float)
        likelihood = sum(weight * _expect(run, weight, emissions, counts) for run, weight in runs.items())
        if done > 1 and likelihood - before < 1e-5 * abs(likelihood):
            break
        emissions, before = Emissions(counts), likelihood
    strings = sum(count > 0.5 for (_, words), count in counts.items() if words)
    return Estimate(counts, likelihood - _STRING_COST * strings)


def _expect(run: Run, weight: int, emissions: Callable[[Site, Words], float], counts: dict) -> float:
    """Add the run's expected emissions to `counts` by forward-backward, and return its log-probability."""
    size = len(run.words)
    spans = [(start, stop) for stop in range(size + 1) for start in range(stop + 1)]
    chances = [[emissions(site, run.words[start:stop]) for start, stop in spans] for site in run.sites]
    forward, log_scale = [[1.0] + [0.0] * size], 0.0
    for row in chances:
        reached = [0.0] * (size + 1)
        for (start, stop), chance in zip(spans, row, strict=True):
            reached[stop] += forward[-1][start] * chance
        scale = sum(reached)
        forward.append([value / scale for value in reached])
        log_scale += math.log(scale)
    backward = [0.0] * size + [1.0]
    for site, row, came in zip(run.sites[::-1], chances[::-1], forward[-2::-1], strict=True):
        onward = [chance * backward[stop] for (_, stop), chance in zip(spans, row, strict=True)]
        total = sum(came[start] * value for (start, _), value in zip(spans, onward, strict=True))
        backward = [0.0] * (size + 1)
        for (start, stop), value in zip(spans, onward, strict=True):
            counts[site, run.words[start:stop]] += weight * came[start] * value / total
            backward[start] += value / total
    return log_scale + math.log(forward[-1][size])
