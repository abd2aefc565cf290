"""The grammar as a featurizer: induced by `fit`, it turns pairs into forests and derivations into text."""

import logging
import random
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from compozoo.data_pipelines.batching import BatchSource, BatchSpec, Bucketed, Item
from compozoo.data_pipelines.examples import Example
from compozoo.errors import UserError
from compozoo.files import read_document, write_document, write_text
from compozoo.models.featurizer import Featurizer, Prediction, TrainingData
from compozoo.models.structured.qcfg.chart import Budget, Grammar
from compozoo.models.structured.qcfg.config import QCFGConfig
from compozoo.models.structured.qcfg.derivations import Derivation, show_rule
from compozoo.models.structured.qcfg.forests import empty_item, first_contexts, forest_item
from compozoo.models.structured.qcfg.induction import induce
from compozoo.models.structured.qcfg.rules import UNKNOWN, Rule, Symbols, mostly_copies

logger = logging.getLogger(__name__)
FORMAT_VERSION = 1
# It also keeps the model's tables from being empty. Sources reach it only if the grammar copies.
_COPY = Rule(UNKNOWN, UNKNOWN)


class GrammarFeaturizer(Featurizer):
    """`report` says how induction ended, and how much of train the grammar covers."""

    def __init__(
        self, config: QCFGConfig, symbols: Symbols, rules: Sequence[Rule], words: str, report: dict[str, Any]
    ) -> None:
        self.config, self.symbols, self.rules, self.report = config, symbols, tuple(rules), report
        self.contexts = first_contexts(rules)
        self._words = dict.fromkeys(words)
        self._numbers = {rule: number for number, rule in enumerate(rules)}
        self._sampled: tuple[Sequence[Example], list[Item | None]] | None = None

    @classmethod
    def fit(cls, config: QCFGConfig, data: TrainingData) -> Self:
        symbols = Symbols(token for row in data.examples for token in f"{row.source} {row.target}".split())
        pairs = [symbols.pair(example) for example in data.examples]
        rules, work, stopped_by = induce(pairs, config, data.seed)
        words = "".join(pair.source for pair in pairs)
        self = cls(config, symbols, [*rules, _COPY], words, {})
        items = self._sample(data.examples)
        self.report = {
            "rules": len(rules),
            "rules_with_slots": sum(rule.arity > 0 for rule in rules),
            "work": work,
            "stopped_by": stopped_by,
            "pairs_checked": len(items),
            "pairs_derived": sum(item is not None for item in items),
            "pairs_composed": sum(item is not None and len(item["links"]) > 1 for item in items),
        }
        poor = stopped_by or 2 * self.report["pairs_composed"] < len(items)
        logger.log(logging.WARNING if poor else logging.INFO, "%s", self.summary())
        return self

    def summary(self) -> str:
        r = self.report
        derived, composed = (
            r[key] / max(r["pairs_checked"], 1) for key in ("pairs_derived", "pairs_composed")
        )
        stop = f"Induction stopped at model.{r['stopped_by']}. " if r["stopped_by"] else ""
        return (
            f"{stop}The grammar has {r['rules']:,} rules, {r['rules_with_slots']:,} with slots. "
            f"Of {r['pairs_checked']:,} training pairs checked, it covers {derived:.1%}, "
            f"and {composed:.1%} with more than one rule."
        )

    def save(self, folder: Path) -> None:
        content = {
            "report": self.report,
            "tokens": self.symbols.tokens,
            "words": list(map(ord, self._words)),
            "rules": [[" ".join(str(ord(code)) for code in side) for side in rule] for rule in self.rules],
        }
        write_document(folder / "grammar.json", FORMAT_VERSION, content)
        shown = (show_rule(rule, self.symbols) for rule in self.rules if self._copies or rule != _COPY)
        write_text(folder / "grammar.txt", "\n".join([f"# {self.summary()}", *shown, ""]))

    @classmethod
    def load(cls, config: QCFGConfig, folder: Path) -> Self:
        saved = read_document(folder / "grammar.json", FORMAT_VERSION)
        try:
            rules = [
                Rule(*("".join(chr(int(n)) for n in side.split()) for side in r)) for r in saved["rules"]
            ]
            return cls(
                config, Symbols(saved["tokens"]), rules, "".join(map(chr, saved["words"])), saved["report"]
            )
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise UserError(f"{folder / 'grammar.json'} is damaged: {error!r}.") from error

    def extended(self, data: TrainingData) -> Self:
        logger.warning("The grammar of the earlier run is kept as it is. Only its probabilities are trained.")
        return self

    @cached_property
    def _grammar(self) -> Grammar:
        rules = (rule for rule in self.rules if rule != _COPY)
        return Grammar(rules, Budget(self.config.max_work, self.config.max_chart))

    @cached_property
    def _copies(self) -> bool:
        """Whether an unseen word is taken to stand for itself, as most known words do."""
        return mostly_copies(rule for rule in self.rules if rule != _COPY)

    def _forest(self, pair: Rule) -> Item | None:
        if len(pair.source) > self.config.max_source:
            return None
        return forest_item(self._grammar.parse(pair), self._numbers, self.contexts)

    def _sample(self, examples: Sequence[Example]) -> list[Item | None]:
        """The forests of a fixed random sample of the distinct pairs, as far as the budget goes."""
        if self._sampled is None or self._sampled[0] is not examples:
            pairs = list(dict.fromkeys(map(self.symbols.pair, examples)))
            random.Random(0).shuffle(pairs)
            budget = self._grammar.budget
            budget.spent = 0
            items = [self._forest(pair) for pair in pairs[: self.config.forests] if not budget.exhausted]
            self._sampled = examples, items
        return self._sampled[1]

    def forests(self, examples: Sequence[Example]) -> list[Item]:
        """What the model is fitted on."""
        return list(filter(None, self._sample(examples))) or [empty_item()]

    def batches(self, examples: Sequence[Example], spec: BatchSpec) -> BatchSource:
        return Bucketed(self.forests(examples), spec)

    def item(self, example: Example) -> Item:
        return self._forest(self.symbols.pair(example)) or empty_item()

    def _encode(self, source: str) -> str:
        return "".join([code if code in self._words else UNKNOWN for code in self.symbols.encode(source)])

    def query(self, source: str) -> Item:
        text = self._encode(source)
        parsable = len(text) <= self.config.max_source and (self._copies or UNKNOWN not in text)
        return {"source": np.array(list(map(ord, text * parsable)), np.int32)}

    def read(self, output: Item, source: str) -> Prediction:
        rules = [self.rules[number - 1] for number in output["derivation"].tolist() if number]
        if not rules:
            return Prediction(None, note="no derivation")
        symbols = self.symbols
        if _COPY in rules:
            unseen = [word for word in source.split() if self._encode(word) == UNKNOWN]
            symbols = Symbols([*symbols.tokens, *unseen])
            copies = iter(symbols.encode(" ".join(unseen)))
            rules = [Rule(*next(copies) * 2) if rule == _COPY else rule for rule in rules]
        derivation, most = Derivation.read(iter(rules)), int(output["max_length"])
        target = derivation.target(most + 1)
        return Prediction(
            symbols.decode(target[:most]), len(target) > most, "\n".join(derivation.lines(symbols))
        )

    def unseen_words(self, source: str) -> list[str]:
        pairs = zip(source.split(), self._encode(source), strict=True)
        return list(dict.fromkeys(word for word, code in pairs if code == UNKNOWN))

    def output_length(self, example: Example) -> int | None:
        tokens = example.target.split()
        new = {token for token in tokens if token not in self._writable}
        return (
            None
            if new.difference(self.unseen_words(example.source) * self._copies if new else ())
            else len(tokens)
        )

    @cached_property
    def _writable(self) -> set[str]:
        return {self.symbols.token(code) for rule in self.rules for code in rule.target if code > UNKNOWN}
