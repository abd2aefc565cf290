import sys
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import combinations, islice
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compozoo.config.recipes import recipe_files
from compozoo.config.resolve import load_config
from compozoo.data_pipelines.batching import BatchSpec, Bucketed, Chained, Packed, draw, pad
from compozoo.data_pipelines.batching import feed as feeding
from compozoo.data_pipelines.batching.feed import feed, stack_steps
from compozoo.data_pipelines.batching.sizes import size_limits
from compozoo.devices.mesh import Devices
from compozoo.native import tensorflow
from compozoo.training.batch_spec import batch_spec

assert_identical = partial(np.testing.assert_array_equal, strict=True)


@pytest.fixture(scope="module")
def recipe_configs():
    return [load_config(name) for name in recipe_files()]


def numbered_items(lengths):
    """Every token of item n is n + 1."""
    return [
        {"source": np.full(s, n, np.int32), "target": np.full(t, n, np.int32)}
        for n, (s, t) in enumerate(lengths, 1)
    ]


@pytest.mark.parametrize("layout", [Bucketed, Packed])
@settings(max_examples=25)
@given(
    lengths=st.lists(
        st.tuples(st.integers(1, 12), st.integers(1, 30) | st.just(900)), min_size=1, max_size=40
    ),
    size=st.sampled_from([2, 6, 16, 50]),
    microbatches=st.integers(1, 4),
    step=st.integers(0, 1000),
)
def test_the_hosts_rows_hold_exactly_the_drawn_batch(layout, lengths, size, microbatches, step):
    items = numbered_items(lengths)
    specs = [
        BatchSpec(size, 7, microbatches=microbatches, row_multiple=2, shard=(host, 2)) for host in range(2)
    ]
    shares = [layout(items, spec)(step) for spec in specs]
    assert [part.used for part in shares[0]] == [part.used for part in shares[1]]
    for side in ("source", "target"):
        found = np.concatenate([arrays[side][:used].ravel() for share in shares for used, arrays in share])
        drawn = np.concatenate([items[index][side] for index in draw(specs[0], step, len(items))])
        assert Counter(found[found > 0].tolist()) == Counter(drawn.tolist())
    for used, arrays in shares[0]:
        for source, target in zip(
            *(np.concatenate(arrays[side][: max(used, 1)]) for side in ("source", "target")), strict=True
        ):
            assert list(dict.fromkeys(source[source > 0])) == list(dict.fromkeys(target[target > 0]))


def test_each_epoch_shows_every_row_once_in_a_new_order():
    seen = np.concatenate([draw(BatchSpec(4, seed=1), step, 13) for step in range(13)]).reshape(4, 13)
    assert (np.sort(seen) == np.arange(13)).all()
    assert len({tuple(epoch) for epoch in seen}) == 4
    assert (draw(BatchSpec(4, seed=2), 0, 13) != seen[0, :4]).any()


@pytest.mark.parametrize(("layout", "least"), [(Bucketed, 0.45), (Packed, 0.7)])
def test_little_is_padding_even_with_an_outlier(layout, least):
    targets = np.random.default_rng(0).geometric(0.1, 3000) + 2  # a plain padded batch would be 0.23 full
    source = layout(
        numbered_items([*((1 + t // 3, t) for t in targets), (9, 2000)]), BatchSpec(128, buckets=4)
    )
    used = [arrays["target"][:count] for step in range(48) for count, arrays in source(step)]
    assert sum((rows > 0).sum() for rows in used) / sum(rows.size for rows in used) > least


@pytest.mark.parametrize("layout", [Bucketed, Packed])
def test_a_long_tail_in_the_shorter_field_does_not_widen_the_common_rows(layout):
    sources = np.random.default_rng(0).integers(5, 40, 3000)
    tail = [(10, target) for target in (*range(60, 120, 2), 700)]
    source = layout(numbered_items([*((s, s // 2) for s in sources), *tail]), BatchSpec(64, row_multiple=4))
    steps = [source(step) for step in range(3031 // 64)]
    widest = [bucket.shapes["target"][0] >= 700 for bucket in source.buckets].index(True)
    assert sum(parts[widest].used for parts in steps) <= len(steps) // 2
    assert min(bucket.shapes["target"][0] for bucket in source.buckets) < 200


@pytest.mark.parametrize("size", [32, 64])
def test_the_widest_bucket_does_not_take_the_whole_batch_of_skewed_lengths(size):
    targets = np.random.default_rng(0).lognormal(2.4, 0.7, 3000).clip(2, 72).astype(int)
    source = Bucketed(numbered_items([(2, t) for t in targets]), BatchSpec(size, buckets=2))
    used = [arrays["target"][:count] for step in range(20) for count, arrays in source(step)]
    assert sum(rows.size for rows in used) / (20 * size) < 40


def test_three_limits_are_nearly_the_best_three():
    sizes = np.random.default_rng(0).lognormal(2.4, 0.7, 3000).clip(2, 72).astype(int)

    def padded(limits):
        return np.array(limits)[np.searchsorted(limits, sizes)].sum()

    best = min(padded([*cuts, 72]) for cuts in combinations(range(2, 72, 2), 2))
    assert padded(size_limits(sizes, 3, 1)) < 1.03 * best


def test_buckets_for_a_cubic_cost_spend_less_of_it():
    lengths = np.random.default_rng(0).geometric(0.25, 3000) + 4
    items = numbered_items([(n, 1) for n in lengths])

    def cubes(power):
        source = Bucketed(items, BatchSpec(32), power)
        parts = [(used, arrays["source"].shape) for step in range(90) for used, arrays in source(step)]
        return sum(int(used) * rows * width**3 for used, (_, rows, width) in parts)

    assert cubes(3) < 0.8 * cubes(1)


def mixed_items():
    """Fields of several ranks and types, and an outlier, which is stored apart from the rest."""
    rng = np.random.default_rng(0)
    return [
        {
            "source": rng.integers(1, 99, length).astype(np.int32),
            "links": rng.random((length, 1 + length % 3)) < 0.7,
            "weight": np.float32(rng.random()),
        }
        for length in [*rng.integers(0, 18, 59), 400]
    ]


@pytest.mark.parametrize("buckets", [1, 3])
def test_each_bucketed_row_is_a_drawn_item_padded_with_zeros(buckets):
    items, spec = mixed_items(), BatchSpec(30, buckets=buckets)
    source = Bucketed(items, spec)
    for step in range(2):
        waiting = {items[index]["weight"]: items[index] for index in draw(spec, step, len(items))}
        for (used, arrays), bucket in zip(source(step), source.buckets, strict=True):
            for slot, row in zip(*arrays["weight"][:used].nonzero(), strict=True):
                expected = pad([waiting.pop(arrays["weight"][slot, row])], bucket.shapes)
                for name, array in arrays.items():
                    np.testing.assert_array_equal(array[slot, row], expected[name][0], strict=True)
        assert not waiting


@pytest.mark.parametrize("layout", [Bucketed, Packed, Chained])
def test_tf_data_and_numpy_give_the_same_batches(layout, monkeypatch):
    assert {device.device_type for device in tensorflow().config.get_visible_devices()} == {"CPU"}
    monkeypatch.setattr(feeding, "_BLOCK_STEPS", 9)
    items = mixed_items() if layout is Bucketed else uneven_items(60)
    source = layout(items, BatchSpec(8, seed=3, row_multiple=2, shard=(1, 2)))
    plan = [range(3, 6), range(6, 7), range(7, 10), range(10, 12)]
    plain, place, calls = list(feed(source, plan, 3, "numpy")), source.place, []
    for dispatch, steps in zip(plain, plan, strict=True):
        alone = stack_steps(lambda step: source(step), steps, 3)
        jax.tree.map(assert_identical, dispatch, alone)

    monkeypatch.setattr(source, "gather", None)
    monkeypatch.setattr(source, "place", lambda steps: (calls.append(len(steps)), place(steps))[1])
    jax.tree.map(assert_identical, list(feed(source, plan, 3, "tfdata")), plain)
    assert calls[1:] == [7, 2]  # after one that finds the shapes


@pytest.mark.parametrize("layout", [Bucketed, Packed, Chained])
def test_the_tokens_are_not_written_into_tensorflow_s_graph(layout):
    tf, source = tensorflow(), layout(uneven_items(), BatchSpec(8, buckets=1))
    gather = tf.function(lambda: source.gather_in_tensorflow(source.place([0])), autograph=False)
    nodes = gather.get_concrete_function().graph.as_graph_def().node
    assert max(node.ByteSize() for node in nodes) < 3000  # less than a byte for each item


def test_the_first_dispatches_do_not_wait_for_tensorflow(monkeypatch):
    source, plan = Bucketed(uneven_items(60), BatchSpec(8)), [range(n, n + 2) for n in range(0, 10, 2)]
    tf = tensorflow()
    with monkeypatch.context() as without:
        without.delitem(sys.modules, tf.__name__)
        without.setattr(feeding, "tensorflow", None)
        dispatches = feed(source, plan, 2, "tfdata")
        first = list(islice(dispatches, 3))
    jax.tree.map(assert_identical, [*first, *dispatches], list(feed(source, plan, 2, "numpy")))


def test_packing_leaves_little_empty_with_a_second_shape():
    """The lengths are like those of COGS in T5's pieces."""
    targets = np.random.default_rng(0).gamma(4, 17, 3000).astype(int).clip(4, 240)
    items = numbered_items([(3 + t // 8, t) for t in targets])
    spec = BatchSpec(32, 1, buckets=2, row_multiple=4, microbatch_tokens=1600, devices=1)
    run = [
        array[step, :count]
        for used, arrays in stack_steps(Packed(items, spec, width=512), range(90), 90)
        for step, count in enumerate(used)
        for array in arrays.values()
    ]
    assert sum(map(np.count_nonzero, run)) / sum(array.size for array in run) > 0.87


def test_1_2_and_4_devices_pack_alike_apart_from_empty_rows():
    spec = BatchSpec(32, buckets=2, row_multiple=4, microbatch_tokens=1600, devices=1)
    one, *more = (Packed(uneven_items(300), replace(spec, devices=count))(5) for count in (1, 2, 4))
    assert one[0].arrays["target"].shape[1] % 4
    for count, parts in zip((2, 4), more, strict=True):
        for part, alone in zip(parts, one, strict=True):
            found, expected = part.arrays["target"], alone.arrays["target"]
            assert found.shape[1] % count == 0 and not found[:, expected.shape[1] :].any()
            assert_identical(found[:, : expected.shape[1]], expected)


@pytest.mark.parametrize("count", [4, 8])
@pytest.mark.parametrize("platform", ["cpu", "gpu"])
def test_every_recipe_s_batch_is_laid_out_whole_on_several_devices(platform, count, recipe_configs):
    mesh = SimpleNamespace(size=count, devices=[SimpleNamespace(platform=platform)])
    items = numbered_items([(1 + n % 3, 1 + n % 7) for n in range(50)])
    for spec in {replace(batch_spec(config, Devices(mesh)), seed=0) for config in recipe_configs}:
        parts = Bucketed(items, spec)(0)
        assert all(arrays["source"].shape[1] % count == 0 for _, arrays in parts)
        assert sum(np.count_nonzero(arrays["source"][:used, :, 0]) for used, arrays in parts) == spec.size
        if platform == "gpu" and spec.microbatches == 1:
            assert [len(arrays["source"]) for _, arrays in parts] == [1]


@pytest.mark.parametrize("hosts", [1, 2])
def test_chained_rows_hold_each_drawn_example_once_and_in_step(hosts):
    rng = np.random.default_rng(0)
    items = [
        {
            "source": np.full(rng.integers(1, 6), n + 2),
            "target": np.array([n + 2] * rng.integers(1, 30) + [1]),
        }
        for n in range(200)
    ]
    specs = [BatchSpec(32, 5, row_multiple=2, shard=(host, hosts)) for host in range(hosts)]
    sources, overflowed = [Chained(items, spec) for spec in specs], False
    for step in range(100):
        parts = [source(step)[0] for source in sources]
        source, target = (np.concatenate([p.arrays[name] for p in parts], 1) for name in ("source", "target"))
        found, overflowed = [], overflowed or parts[0].used > 1
        for slot in range(parts[0].used):
            tokens = target[slot].ravel()
            owners = tokens[np.flatnonzero(tokens == 1) - 1].tolist()
            assert [n for n in source[slot, :, :, 0].ravel() if n] == owners
            found += owners
        drawn = draw(specs[0], step, len(items))
        assert sorted(found) == sorted(drawn + 2)
        assert np.count_nonzero(target) == sum(len(items[n]["target"]) for n in drawn)
    assert overflowed


def test_one_long_row_is_not_paid_for_at_every_step():
    items, spec = [{"source": np.ones(8), "target": np.ones(8)}] * 500, BatchSpec(32, microbatch_tokens=1600)
    assert Chained.suits(items, spec)
    assert not Chained.suits([*items, {"source": np.ones(8), "target": np.ones(400)}], spec)


def uneven_items(count=3000):
    targets = np.random.default_rng(0).geometric(0.1, count) + 2
    return numbered_items([(1 + t // 3, t) for t in targets])


@pytest.mark.parametrize(("microbatches", "shape"), [(1, (1, 104)), (4, (4, 32))])
def test_an_accelerator_gets_one_shape_whatever_the_seed(microbatches, shape):
    items = uneven_items()
    for seed in range(3):
        spec = BatchSpec(100, seed, microbatches=microbatches, row_multiple=8, accelerator=True)
        ((used, arrays),) = Bucketed(items, spec)(seed)
        assert used == microbatches and arrays["target"].shape[:2] == shape
        numbers = arrays["source"][..., 0].ravel()
        assert sorted(numbers[numbers > 0] - 1) == sorted(draw(spec, seed, len(items)))


def test_on_an_accelerator_only_the_steps_that_draw_an_outlier_pay_for_it():
    items = [*uneven_items(999), {"source": np.ones(9, np.int32), "target": np.ones(2000, np.int32)}]
    source = Bucketed(items, BatchSpec(100, buckets=1, accelerator=True))
    wide, usual = source(0)
    assert wide.arrays["target"].shape[1:] == (1, 2000)
    assert usual.arrays["target"].shape == (1, 100, max(len(item["target"]) for item in items[:-1]))
    assert sum(source(step)[0].used for step in range(10)) == 1
