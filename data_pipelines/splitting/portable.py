"""Arithmetic and shuffles that give the same bits on every machine.

`pow`, `log`, floating-point sums and NumPy's random streams vary with the processor or the library's version.
Integers do not, and IEEE 754 fixes the result of one addition, product, division or square root.
"""

import hashlib

import numpy as np
from jaxtyping import Float, Int, UInt64

_FIXED_POINT = float(1 << 60)


def power(base: Float[np.ndarray, " n"], exponent: float, bits: int = 52) -> Float[np.ndarray, " n"]:
    """`base ** exponent` for an exponent between 0 and 1, from a square root per binary digit."""
    result, root = np.ones(base.shape), base.astype(np.float64)
    for _ in range(bits):
        np.sqrt(root, out=root)
        exponent *= 2
        if exponent >= 1:
            result *= root
            exponent -= 1
        if exponent == 0:
            break
    return result


def total(shares: Float[np.ndarray, " n"]) -> float:
    """The sum of values that add up to about 1 at most, whatever order they are added in."""
    return int((shares * _FIXED_POINT).astype(np.int64).sum()) / _FIXED_POINT


def _hashes(items: Int[np.ndarray, " n"], seed: tuple[int | str, ...]) -> UInt64[np.ndarray, " n"]:
    """SplitMix64, which is one-to-one."""
    offset = int.from_bytes(hashlib.sha256(" ".join(map(str, seed)).encode()).digest()[:8], "big")
    keys = items.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(offset)
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))


def uniform(items: Int[np.ndarray, " n"], *seed: int | str) -> Float[np.ndarray, " n"]:
    """A random number from 0 up to 1 for each integer."""
    return (_hashes(items, seed) >> np.uint64(11)).astype(np.int64) / float(1 << 53)


def shuffled(items: Int[np.ndarray, " n"], *seed: int | str) -> Int[np.ndarray, " n"]:
    """Distinct integers in a random order. Their hashes differ, so the sort has no ties to break."""
    return items[np.argsort(_hashes(items, seed))]
