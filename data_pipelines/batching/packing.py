"""Packing: several items share a row, for models that keep them apart with masks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Int

from compozoo.data_pipelines.batching.buckets import item_sizes, size_limits
from compozoo.data_pipelines.batching.rows import BatchSpec, Bucket, Item, Microbatches, draw, round_up

# Attending over a row this wide costs a token about as much as the rest of the network does.
_ATTENTION_PARITY = 1024
# The other fields get this much more room than their mean needs, so that the largest field fills up first.
_SLACK = 1.08


def _fit(lengths: Int[np.ndarray, "items fields"], room: Int[np.ndarray, " fields"]) -> list[list[int]]:
    """Fill one row after another. Each takes the largest item left, then those that best match its gap."""
    shares = (lengths / room).T
    left = np.ones(len(lengths), bool)
    rows = []
    for first in np.argsort(-shares.max(0), kind="stable").tolist():
        if not left[first]:
            continue
        row, gap, chosen = [], np.ones(len(room)), first
        while True:
            row.append(chosen)
            left[chosen] = False
            gap -= shares[:, chosen]
            after = gap[:, None] - shares
            tightest, widest = after.min(0), after.max(0)
            # Prefer an item that leaves little room, and leaves it evenly, since only then can it be used.
            penalty = np.where(left & (tightest > -1e-9), 2 * widest - 1.5 * tightest, np.inf)
            chosen = int(penalty.argmin())
            if penalty[chosen] == np.inf:
                break
        rows.append(row)
    return rows


class Packed:
    """A `BatchSource` for items whose fields are sequences. Only outliers get a second, wider shape."""

    def __init__(self, items: Sequence[Item], spec: BatchSpec) -> None:
        self._items, self._spec = items, spec
        names = list(items[0])
        self._lengths = np.array([[len(item[name]) for name in names] for item in items])
        sizes = item_sizes(items)
        limits = size_limits(sizes, spec.buckets, lambda size, limit: size * (limit + _ATTENTION_PARITY))
        self._tiers = np.searchsorted(limits, sizes)
        self._rooms = [self._room(self._lengths[self._tiers == tier]) for tier in range(len(limits))]
        self.buckets = [
            Bucket(self._choose_rows(tier), {name: (int(n),) for name, n in zip(names, room, strict=True)})
            for tier, room in enumerate(self._rooms)
        ]

    def __call__(self, step: int) -> tuple[Microbatches, ...]:
        chosen = draw(self._spec, step, len(self._items))
        return tuple(
            bucket.fill(self._items, self._layout(chosen, tier), self._spec)
            for tier, bucket in enumerate(self.buckets)
        )

    @staticmethod
    def _room(lengths: Int[np.ndarray, "items fields"]) -> Int[np.ndarray, " fields"]:
        """Row widths that hold the longest item, and are otherwise in the ratio of the mean lengths."""
        longest, mean = lengths.max(0), lengths.mean(0)
        main = mean.argmax()
        room = np.maximum(longest, np.ceil(_SLACK * mean * longest[main] / mean[main])).astype(int)
        room[main] = longest[main]
        return room

    def _layout(self, chosen: Int[np.ndarray, " size"], tier: int) -> list[list[int]]:
        members = chosen[self._tiers[chosen] == tier]
        # Fitting is quadratic, so a large batch is fitted in parts.
        parts = [members[start : start + 256] for start in range(0, len(members), 256)]
        return [part[row].tolist() for part in parts for row in _fit(self._lengths[part], self._rooms[tier])]

    def _choose_rows(self, tier: int) -> int:
        """The rows per microbatch that waste least on trial batches. They do not depend on the seed."""
        spec = replace(self._spec, seed=0, sampling="replacement")
        trials = range(max(4, min(32, 8192 // spec.size)))
        needed = np.array([len(self._layout(draw(spec, step, len(self._items)), tier)) for step in trials])
        most = round_up(max(needed.max(), 1) / spec.microbatches, spec.row_multiple)
        choices = range(round_up(0.75 * most, spec.row_multiple), most + 1, spec.row_multiple)
        return min(choices, key=lambda rows: (-(-needed // rows)).sum() * (rows + 1))
