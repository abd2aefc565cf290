"""From pairs to a grammar: seed it, feed it the pairs that it cannot derive, and tidy the result."""

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from compozoo.data_pipelines.alignment import align_words
from compozoo.models.structured.qcfg.chart import Budget, Chart
from compozoo.models.structured.qcfg.compression import Compressor
from compozoo.models.structured.qcfg.config import QCFGConfig
from compozoo.models.structured.qcfg.costs import Costs
from compozoo.models.structured.qcfg.rules import SLOTS, Brackets, Rule, renumbered

_SMALLEST_LESSON = 64
# A lesson that is not full is learned anyway, once this many pairs in a row have added nothing to it.
_PATIENCE = 1000
_CLOSED_CLASS = 12

Slot = tuple[Rule, int] | None
"""A place that a rule can fill: a slot of another, counted from 0, or the root."""
Usage = dict[Slot, dict[Rule, None]]


class Induced(NamedTuple):
    """`stopped_by` names the budget that ended the search early, if one did."""

    rules: list[Rule]
    work: int
    stopped_by: str | None


def induce(pairs: Sequence[Rule], config: QCFGConfig, seed: int) -> Induced:
    """A small grammar that derives `pairs`, or as many of the shorter ones as the budgets allow."""
    pairs = [pair for pair in dict.fromkeys(pairs) if all(pair) and len(pair.source) <= config.max_source]
    random.Random(seed).shuffle(pairs)
    budget, brackets = Budget(config.max_work, config.max_chart), Brackets([pair.target for pair in pairs])
    lexicon = align_words(pairs, lambda phrase: brackets.balanced("".join(phrase)))
    seeds = [Rule(word, "".join(phrase)) for word, phrases in lexicon.items() for phrase in phrases]
    compressor = Compressor(seeds, Costs(pairs, config, budget), brackets, config, budget)
    usage, stopped_by = _teach(compressor, sorted(pairs, key=lambda pair: len(pair.source)), config)
    rules = list(compressor.grammar)
    if not stopped_by:
        used = {rule for fillers in usage.values() for rule in fillers}
        # A copied word is kept even if unused: it may have been seen only alone, in another notation.
        rules = _anchored([rule for rule in rules if rule in used or rule.source == rule.target], usage)
    return Induced(sorted(rules, key=lambda rule: (-rule.arity, rule)), budget.spent, stopped_by)


def _teach(compressor: Compressor, pairs: Sequence[Rule], config: QCFGConfig) -> tuple[Usage, str | None]:
    """Go round `pairs` until one grammar has derived them all, and say where it used each rule."""
    grammar = compressor.grammar
    usage: Usage = defaultdict(dict)
    lesson: list[Rule] = []
    taught: set[Rule] = set()
    position = checked = quiet = 0
    while checked < len(pairs):
        if grammar.budget.exhausted:
            return usage, "max_work"
        pair = pairs[position % len(pairs)]
        position, checked, quiet = position + 1, checked + 1, quiet + 1
        if (chart := grammar.parse(pair)).derives:
            _note_usage(chart, usage)
        elif not chart.too_large and pair not in taught:
            lesson.append(pair)
            quiet = 0
        full = len(lesson) >= max(_SMALLEST_LESSON, (len(grammar) - len(compressor.seeds)) // 2)
        if lesson and (full or quiet >= _PATIENCE or position % len(pairs) == 0 or checked == len(pairs)):
            if (room := config.max_rules + len(compressor.seeds) - len(grammar)) <= 0:
                return usage, "max_rules"
            compressor.learn(lesson[:room])
            taught.update(lesson[:room])
            usage, lesson, checked = defaultdict(dict), [], 0
    return usage, None


def _note_usage(chart: Chart, usage: Usage) -> None:
    forest = chart.forest()
    for rule, _ in forest[chart.whole]:
        usage[None][rule] = None
    for edges in forest.values():
        for parent, children in edges:
            for slot, child in enumerate(children):
                for rule, _ in forest[child]:
                    usage[parent, slot][rule] = None


def _anchored(rules: list[Rule], usage: Usage) -> list[Rule]:
    """Write operators into their rules: `x y z -> y ( x , z )` becomes one rule for plus and one for times.

    Each can then have its own precedence. An operator is known by filling one slot and no other.
    """
    places = defaultdict(list)
    for place, fillers in usage.items():
        for filler in fillers:
            places[filler].append(place)
    kept = dict.fromkeys(rules)
    for rule in rules:
        bound = {
            slot: [word for word in usage[rule, slot] if not word.arity and len(places[word]) == 1]
            for slot in range(rule.arity)
        }
        closed = [slot for slot, words in bound.items() if 0 < len(words) <= _CLOSED_CLASS]
        nests = any(filler.arity for slot in bound for filler in usage[rule, slot])
        if rule.anchored or not closed or not nests:
            continue
        slot = min(closed, key=lambda slot: len(usage[rule, slot]))
        for word in bound[slot]:
            sides = (side.replace(SLOTS[slot], text) for side, text in zip(rule, word, strict=True))
            kept[renumbered(*sides) or rule] = None
            del kept[word]
        if len(bound[slot]) == len(usage[rule, slot]):
            del kept[rule]
    return list(kept)
