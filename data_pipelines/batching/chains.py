"""Packing for recurrent decoders: targets follow each other in a row, and sources stay apart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Int

from compozoo.data_pipelines.batching.packing import fit_rows
from compozoo.data_pipelines.batching.rows import BatchSpec, Item, Microbatches, draw, largest_shapes

# A step of the decoder costs about as much as this many more rows, for reading the weights.
_OVERHEAD_ROWS = 8
# The longest source and target, as a multiple of the mean.
_MOST_STRETCH = 3, 5
# Each target token holds its own copy of the encoded source.
_MOST_LINKS = 5000


class Chained:
    """A `BatchSource` whose `target` is [rows, length] and whose `source` is [rows, places, length].

    The n-th target of a microbatch, read row by row, belongs to its n-th source, in whichever row that is.
    Devices that share a microbatch therefore have to exchange their encoded sources.
    """

    @staticmethod
    def suits(items: Sequence[Item], spec: BatchSpec) -> bool:
        """A small batch on a CPU leaves buckets half empty. But with one shape, all pay for the longest."""
        if spec.microbatch_tokens is None or spec.microbatches > 1 or not 16 <= spec.size <= 64:
            return False
        lengths = np.array([(len(item["source"]), len(item["target"])) for item in items])
        longest = lengths.max(0)
        return bool((longest <= _MOST_STRETCH * lengths.mean(0)).all() and longest.prod() <= _MOST_LINKS)

    def __init__(self, items: Sequence[Item], spec: BatchSpec) -> None:
        self._items, self._spec, self._shapes = items, spec, largest_shapes(items)
        trial_spec = replace(spec, seed=0, sampling="replacement")
        needed = np.array([len(self._layout(draw(trial_spec, step, len(items)))) for step in range(128)])
        choices = range(spec.row_multiple, needed.max() + spec.row_multiple, spec.row_multiple)
        self._rows = min(choices, key=lambda rows: (-(-needed // rows)).sum() * (rows + _OVERHEAD_ROWS))

    def _layout(self, chosen: Int[np.ndarray, " size"]) -> list[list[Item]]:
        items, (room,) = [self._items[index] for index in chosen], self._shapes["target"]
        # Given twice, the length alone decides.
        rows = fit_rows([(len(item["target"]),) * 2 for item in items], (room, room))
        return [[items[index] for index in row] for row in rows]

    def __call__(self, step: int) -> tuple[Microbatches, ...]:
        layout, rows = self._layout(draw(self._spec, step, len(self._items))), self._rows
        used, most = -(-len(layout) // rows), -(-self._spec.size // rows)
        source = np.zeros((most, rows * most, *self._shapes["source"]), np.int32)
        target = np.zeros((most, rows, *self._shapes["target"]), np.int32)
        for slot in range(used):
            own = layout[slot * rows : (slot + 1) * rows]
            for row, members in enumerate(own):
                joined = np.concatenate([item["target"] for item in members])
                target[slot, row, : len(joined)] = joined
            for place, item in enumerate(item for members in own for item in members):
                source[slot, place, : len(item["source"])] = item["source"]
        host, hosts = self._spec.shard
        share = slice(host * rows // hosts, (host + 1) * rows // hosts)
        arrays = {"source": source.reshape(most, rows, most, -1)[:, share], "target": target[:, share]}
        return (Microbatches(np.int32(used), arrays),)
