"""Tiny random models of each variant against `transformers`."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import compozoo
from compozoo.data_pipelines.batching import pad
from compozoo.data_pipelines.examples import Example
from compozoo.models.layers.noise import Noise
from compozoo.models.pretrained import tensor_names
from compozoo.models.pretrained.t5 import position_buckets
from compozoo.models.search import DecodeConfig

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

VARIANTS = ["t5", *(pytest.param(variant, marks=pytest.mark.slow) for variant in ("flan", "bart"))]
EXAMPLES = [Example("jump twice after walk left", "I_TURN_LEFT I_WALK I_JUMP"), Example("walk", "I_WALK")]


@pytest.mark.parametrize("variant", VARIANTS)
def test_logits_and_gradients_of_a_packed_row_match(checkpoint, variant):
    folder, theirs, tokenizer = checkpoint(variant)
    run = compozoo.load(f"hf:{folder}")
    featurizer, order = run.blueprint.featurizer, run.blueprint.featurizer.pieces.table_order
    items = [featurizer.item(example) for example in EXAMPLES]
    row = {side: np.concatenate([*(item[side] for item in items), [0, 0]])[None] for side in items[0]}

    def loss(weights):
        model = run.blueprint.build(weights)
        logits = model.forward(row, Noise()).logits
        total, count = model.cross_entropy(logits, row["target"])
        return total / count, logits

    gradients, logits = jax.jit(jax.grad(loss, has_aux=True))(run.weights)

    sources, targets = ([example[side] for example in EXAMPLES] for side in (0, 1))
    batch = tokenizer(sources, text_target=targets, padding=True, return_tensors="pt")
    real = batch["labels"] != tokenizer.pad_token_id
    assert order[row["target"][0, :-2]].tolist() == batch["labels"][real].tolist()
    theirs.zero_grad()
    output = theirs(**{**batch, "labels": batch["labels"].where(real, -100)})
    output.loss.backward()
    np.testing.assert_allclose(logits[0, :-2], output.logits[real].detach()[:, order], atol=2e-4)

    expected = {name.removeprefix("model."): p.grad.numpy() for name, p in theirs.named_parameters()}
    assert len(expected) == len(run.blueprint.parameters)
    for name in run.blueprint.parameters:
        wanted = expected[tensor_names.tensor_name(name, featurizer.architecture)]
        wanted = wanted[order] if name in (tensor_names.EMBEDDING, tensor_names.OUTPUT) else wanted
        wanted = wanted.T if tensor_names.is_transposed(name) else wanted
        np.testing.assert_allclose(gradients[name], wanted, atol=2e-4, rtol=1e-3, err_msg=name)


@pytest.mark.parametrize("variant", VARIANTS)
def test_beam_search_matches(checkpoint, variant):
    folder, theirs, tokenizer = checkpoint(variant)
    run = compozoo.load(folder)
    model, pieces = run.predictor.model, run.blueprint.featurizer.pieces
    sources = ["jump twice", "walk", "walk left twice", "I jump", "left", "a b c", "TURN walk", "z"]
    batch = pad([run.blueprint.featurizer.query(source) for source in sources])
    found = model.predict(batch, None, DecodeConfig(max_length=19, beam_size=4, length_penalty=0.6))
    expected = theirs.generate(
        **tokenizer(sources, padding=True, return_tensors="pt"),
        num_beams=4,
        length_penalty=0.6,
        max_new_tokens=20,
        forced_eos_token_id=None,
        suppress_tokens=pieces.table_order[list(model.banned_tokens)].tolist(),
    )
    for tokens, length, ended, wanted in zip(*found.values(), expected[:, 1:].tolist(), strict=True):
        size = length + ended
        assert pieces.table_order[tokens[:size]].tolist() == wanted[:size]


@pytest.mark.parametrize("both_ways", [True, False])
def test_position_buckets_match_at_every_distance(both_ways):
    from transformers.models.t5.modeling_t5 import T5Attention

    expected = T5Attention._relative_position_bucket(torch.arange(-300, 300), both_ways, 32, 128)
    assert position_buckets(jnp.arange(-300, 300), 32, 128, both_ways=both_ways).tolist() == expected.tolist()
