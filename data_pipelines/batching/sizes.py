"""Measuring items, and cutting their range of sizes into the few that are worth a shape."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

from compozoo.data_pipelines.batching.rows import Item

# A further shape must save this share of the work to be worth compiling.
_WORTHWHILE = 0.08
# An item is usual up to this many times the median size, and whatever the median up to this size.
_USUAL_STRETCH, _ALWAYS_USUAL = 6, 128


def item_sizes(items: Sequence[Item]) -> Int[np.ndarray, " items"]:
    """Each item's size in the field that is largest overall, unless it is an outlier in another field.

    One such outlier in a narrow bucket would widen every row of that bucket.
    """
    fields = [np.array([item[name].size for item in items]) for name in items[0]]
    main, largest = max(fields, key=np.sum), np.max(fields, 0)
    return np.where(largest > 2 * main.mean(), largest, main)


def size_limits(sizes: Int[np.ndarray, " items"], most: int, power: float) -> list[int]:
    """Up to `most` rising limits, where an item costs the first limit that holds it to the `power`."""
    values, counts = np.unique(sizes, return_counts=True)
    held = counts.cumsum()

    def totals(choices: Int[np.ndarray, "*choices limits"]) -> np.ndarray:
        members = np.diff(held[np.searchsorted(values, choices)], prepend=0)
        return np.asarray((members * choices.astype(float) ** power).sum(-1))

    def with_best_cut(limits: list[int]) -> list[int]:
        choices = np.sort(np.column_stack([np.tile(limits, (len(values), 1)), values]))
        return sorted(set(choices[totals(choices).argmin()].tolist()))

    limits = [int(values[-1])]
    while len(limits) < most:
        finer = with_best_cut(limits)
        # Choose each cut anew, given the others, in two passes.
        for place in [*range(len(finer) - 1)] * 2:
            finer = with_best_cut(finer[:place] + finer[place + 1 :])
        if totals(np.array(finer)) > (1 - _WORTHWHILE) * totals(np.array(limits)) or finer == limits:
            break
        limits = finer
    return limits


def outlier_limits(sizes: Int[np.ndarray, " items"]) -> list[int]:
    """Rising limits: just one, unless the largest item is more than twice the largest usual size."""
    usual = max(_USUAL_STRETCH * np.median(sizes), _ALWAYS_USUAL)
    if sizes.max() <= 2 * usual:
        return [int(sizes.max())]
    return [int(sizes[sizes <= usual].max()), *outlier_limits(sizes[sizes > usual])]
