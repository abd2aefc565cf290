"""Running a `BatchSource` ahead of the training loop, through tf.data or a plain thread."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import jax
import numpy as np

from compozoo.data_pipelines.batching.rows import BatchSource, Microbatches
from compozoo.native import tensorflow

Dispatch = tuple[Microbatches, ...]
"""Several steps' microbatches: every array has one more leading axis, the step."""
_AHEAD = 2


def stack_steps(source: BatchSource, steps: range, capacity: int) -> Dispatch:
    """The batches of `steps`, padded to `capacity` steps so that a short dispatch needs no new program."""

    def stack(*arrays: np.ndarray) -> np.ndarray:
        stacked = np.zeros((capacity, *arrays[0].shape), arrays[0].dtype)
        stacked[: len(arrays)] = arrays
        return stacked

    dispatch: Dispatch = jax.tree.map(stack, *map(source, steps))
    return dispatch


def _through_tf_data(make: Callable[[int], Dispatch], count: int) -> Generator[Dispatch, None, None]:
    tf = tensorflow()
    leaves, structure = jax.tree.flatten(make(0))
    types = [tf.as_dtype(leaf.dtype) for leaf in leaves]

    def load(index: object) -> object:
        return tuple(
            tf.numpy_function(lambda i: jax.tree.leaves(make(int(i))), [index], types, stateful=False)
        )

    options = tf.data.Options()
    options.autotune.enabled = False
    load = tf.autograph.experimental.do_not_convert(load)
    dataset = (
        tf.data.Dataset.range(count).map(load, num_parallel_calls=_AHEAD, deterministic=True).prefetch(_AHEAD)
    )
    for arrays in dataset.with_options(options).as_numpy_iterator():
        yield jax.tree.unflatten(structure, arrays)


def _through_thread(make: Callable[[int], Dispatch], count: int) -> Generator[Dispatch, None, None]:
    with ThreadPoolExecutor(1) as pool:
        pending = deque(pool.submit(make, index) for index in range(min(_AHEAD, count)))
        for index in range(_AHEAD, count + _AHEAD):
            if index < count:
                pending.append(pool.submit(make, index))
            yield pending.popleft().result()


def feed(
    source: BatchSource, plan: Sequence[range], capacity: int, engine: Literal["tfdata", "numpy"]
) -> Generator[Dispatch, None, None]:
    """One dispatch for each range of steps in `plan`, prepared in the background."""
    run = _through_tf_data if engine == "tfdata" else _through_thread
    return run(lambda index: stack_steps(source, plan[index], capacity), len(plan))
