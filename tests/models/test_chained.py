"""An RNN learns the same from chained rows as from one example to a row."""

import jax
import numpy as np
import pytest

from compozoo.conformance.subject import toy_examples
from compozoo.data_pipelines.batching import BatchSpec, pad
from compozoo.data_pipelines.examples import Example
from tests.methods.helpers import fit

VARIANTS = {
    "additive": {"name": "rnn", "attention": "additive", "cell": "gru", "layers": 2},
    "copying": {
        "name": "rnn",
        "attention": "dot",
        "attend": "after",
        "copy_source": True,
        "teacher_forcing": 0,
    },
    "lexicon": {"name": "lexicon"},
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_loss_and_gradient_are_those_of_padded_rows(variant):
    examples = [*toy_examples(True)[1:], Example("dax", "DAX dax " * 7)]
    blueprint = fit(examples, **{"hidden": 6, "layers": 1} | VARIANTS[variant])
    weights = blueprint.initial_weights(0)
    trained = {name: weights[name] for name in blueprint.parameters}

    @jax.jit
    @jax.value_and_grad
    def objective(trained, batch):
        return blueprint.build(weights | trained).loss(batch, jax.random.key(0), 0).total

    ((used, arrays),) = blueprint.featurizer.batches(examples, BatchSpec(16, microbatch_tokens=1600))(0)
    assert arrays["source"].ndim == 4 and used * arrays["target"].shape[1] < 16
    parts = [
        objective(trained, {name: array[slot] for name, array in arrays.items()}) for slot in range(used)
    ]
    expected = objective(trained, pad([blueprint.featurizer.item(example) for example in examples]))
    found = jax.tree.map(lambda *terms: sum(terms), *parts)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-4), found, expected)
