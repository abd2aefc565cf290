"""The best score that a vocabulary and a length limit allow, whatever the weights."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from compozoo.config.data import training_data
from compozoo.config.resolve import load_config
from compozoo.data_pipelines.examples import Benchmark, Example
from compozoo.models.featurizer import Featurizer
from compozoo.models.registry import model_type

logger = logging.getLogger(__name__)


class Ceiling(NamedTuple):
    """Of `n` targets, some hold a token that the model cannot write, and of the rest some are too long."""

    n: int
    unwritable: int
    too_long: int
    best_score: float


def ceiling(
    featurizer: Featurizer, examples: Sequence[Example], max_length: int, fallback: Featurizer | None = None
) -> Ceiling:
    lengths = [featurizer.output_length(example) for example in examples]
    if fallback:
        lengths = [
            fallback.output_length(row) if n is None else n for n, row in zip(lengths, examples, strict=True)
        ]
    unwritable = lengths.count(None)
    too_long = sum(length is not None and length > max_length for length in lengths)
    return Ceiling(len(lengths), unwritable, too_long, 1 - (unwritable + too_long) / len(lengths))


def warn_if_capped(limit: Ceiling, split: str, max_length: int) -> None:
    causes = {
        "hold a token that the model cannot write": limit.unwritable,
        f"are longer than decode.max_length ({max_length})": limit.too_long,
    }
    if found := " and ".join(f"{count:,} {cause}" for cause, count in causes.items() if count):
        best = f"{limit.best_score:.2%}"
        logger.warning(
            "Of %s %s targets, %s. The best possible score is %s.", f"{limit.n:,}", split, found, best
        )


def recipe_ceiling(recipe: str, benchmark: Benchmark, split: str) -> Ceiling:
    """The ceiling of `split` for a recipe's featurizer, fitted on train."""
    config = load_config(recipe)
    model = config.model
    if config.init_from and "like" in type(model).model_fields:
        model = model.model_copy(update={"like": config.init_from})  # its tokenizer, without its weights
    featurizer = model_type(model.name).featurizer_type.fit(model, training_data(config, benchmark))
    return ceiling(featurizer, benchmark[split], config.decode.max_length)
