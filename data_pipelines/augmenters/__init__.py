"""Augmenters add examples to the training split. A recipe lists them under `data.augment`."""

import logging
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from compozoo.data_pipelines.examples import Example
from compozoo.settings import Settings

logger = logging.getLogger(__name__)

AUGMENTERS = {"geca": "geca:GECA", "lexsym": "lexsym:LexSym", "recombination": "recombination:Recombination"}
"""`module:Class` by name, inside this package. Those that train a model are in `models.registry`."""


class Augmenter(Settings):
    """One entry of `data.augment`. A subclass adds its settings as fields."""

    name: str

    @abstractmethod
    def __call__(self, examples: Sequence[Example], rng: np.random.Generator) -> Sequence[Example]:
        """The new training split, with whatever it keeps of `examples`. All randomness comes from `rng`."""


def augment(examples: Sequence[Example], augmenters: Sequence[Augmenter], seed: int) -> Sequence[Example]:
    """Apply each augmenter to what the one before it gave."""
    for position, augmenter in enumerate(augmenters):
        before = len(examples)
        examples = augmenter(examples, np.random.default_rng((seed, 3, position)))
        logger.info("%s: %s training rows became %s", augmenter.name, f"{before:,}", f"{len(examples):,}")
    return examples
