"""The divergence of two distributions, as Keysers et al. (2020) define it."""

import numpy as np
from jaxtyping import Float, Int

from compozoo.data_pipelines.splitting.portable import power, total

ATOM_EXPONENT = 0.5
COMPOUND_EXPONENT = 0.1
"""The exponent of train. Being small, it asks mainly whether a test compound occurs in train at all."""


def overlap(
    p: Float[np.ndarray, " n"], q: Float[np.ndarray, " n"], exponent: float, bits: int = 52
) -> Float[np.ndarray, " n"]:
    """The terms of the Chernoff coefficient, `p ** exponent * q ** (1 - exponent)`."""
    return q * power(p / np.where(q > 0, q, 1.0), exponent, bits)


def chernoff_divergence(
    train: Int[np.ndarray, " n"], test: Int[np.ndarray, " n"], exponent: float, bits: int = 52
) -> float:
    """One minus the Chernoff coefficient of the normalised counts. It is 0 if test has nothing to count."""
    if not test.any():
        return 0.0
    shared = (train > 0) & (test > 0)
    terms = overlap(train[shared] / train.sum(), test[shared] / test.sum(), exponent, bits)
    return max(0.0, round(1 - total(terms), 12))
