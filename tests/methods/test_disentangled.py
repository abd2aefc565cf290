import jax
import jax.numpy as jnp
import numpy as np
import pytest

from compozoo.data_pipelines.batching import pad
from compozoo.data_pipelines.notations.logical_form import as_role_pairs
from compozoo.errors import UserError
from compozoo.models.layers.noise import Noise
from tests.methods.helpers import fit, fresh, rows

CLASSES = [{"a": "A", "b": "B", "c": "C"}, {"l": "L", "r": "R"}]


@jax.jit
def probabilities(model, batch):
    return jax.nn.softmax(model.forward(batch, Noise()).logits)


def test_rotating_the_source_rotates_the_output_exactly():
    # The second and third rows are the first under two elements of Z3 x Z2; the fourth is under a mere swap.
    examples = rows(
        "a l and c = L A X C \n b l and a = L B X A \n c r and b = R C X B \n c l and a = L C X A"
    )
    blueprint = fit(examples, name="equivariant", word_classes=CLASSES, channels=3)
    ids = blueprint.featurizer.target.encode
    found = np.array(
        probabilities(fresh(blueprint), pad([blueprint.featurizer.item(row) for row in examples]))
    )
    first = found[0][:, ids("ABCLRX")]
    np.testing.assert_allclose(found[1][:, ids("BCALRX")], first, atol=1e-6)
    np.testing.assert_allclose(found[2][:, ids("CABRLX")], first, atol=1e-6)
    assert np.abs(found[3][:, ids("CBALRX")] - first).max() > 1e-3


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        (["one_word_rows"], "fewer than two rows"),
        (["verbs"], "data.resources"),
        ([{"a": "A", "b": "A"}], "meaning 'A' is in the word classes twice"),
        ([{"x": "X", "y": "Y"}], "one of them in train"),
        ([{"a": "A", "b": "Z"}], "no row of train has both"),
        ([{False: "NO", "a": "A"}], "Quote"),
        ([["a", "b"]], "Bad entry"),
    ],
)
def test_bad_word_classes_are_explained(classes, message):
    with pytest.raises(UserError, match=message):
        fit(rows("a b = A B"), name="equivariant", word_classes=classes)


def test_with_its_gate_open_the_lexicon_model_writes_translations_of_what_it_attends_to():
    examples = rows("a = A \n b = B \n c = C \n a then b = A B \n b then c = B C \n c then a = C A")
    blueprint = fit(examples, name="lexicon", hidden=8, layers=1)
    model, featurizer = fresh(blueprint), blueprint.featurizer
    model.translate.bias[...] = jnp.array([30.0])
    logits, attention = model.forward(pad([featurizer.item(examples[3])]), Noise())
    # The source is "a then b END". What "then" gets is thrown away.
    kept = np.array(attention[0])[:, [0, 2, 3]]
    written = np.array(jax.nn.softmax(logits[0]))[:, [*featurizer.target.encode("AB"), 1]]
    np.testing.assert_allclose(written, kept / kept.sum(1, keepdims=True), atol=1e-4)


@pytest.mark.parametrize(("word_dropout", "alike"), [(1.0, True), (0.9, False)])
def test_words_that_are_always_hidden_look_alike_to_the_encoder_in_prediction(word_dropout, alike):
    examples = rows("a = A \n b = B \n c = C \n a then b = A B \n b then c = B C \n c then a = C A")
    blueprint = fit(examples, name="lexicon", hidden=8, layers=1, feed_token=False, word_dropout=word_dropout)
    batch = pad([blueprint.featurizer.item(row) for row in examples[3:5]])
    attention = fresh(blueprint).forward(batch, Noise()).attention
    assert np.allclose(attention[0], attention[1], atol=1e-6) == alike


@pytest.mark.parametrize("positions", ["relative", "absolute"])
def test_dangles_sampled_loss_averages_to_the_full_one(positions):
    examples = rows("a b c = X Y Z Y X X \n b = Z")
    sizes = {"width": 8, "heads": 2, "feed_forward": 8, "layers": 2, "embedding_norm": 4}
    blueprint = fit(examples, name="dangle", positions=positions, dropout=0, sampled_positions=2, **sizes)
    model, batch = fresh(blueprint), pad([blueprint.featurizer.item(row) for row in examples])
    keys = jax.random.split(jax.random.key(0), 1000)
    sampled = jax.jit(lambda: jax.lax.map(lambda key: model.loss(batch, key, 0), keys))()
    full = jax.jit(lambda: model.loss(batch, None, 0))()
    assert sampled.weight[0] == full.weight == 9
    assert (
        sampled.total.std() > 0
        and abs(sampled.total.mean() - full.total) < 4 * sampled.total.std() / 1000**0.5
    )


def test_role_pairs_by_hand():
    form = (
        "* cat ( x _ 3 ) ; see . agent ( x _ 1 , Emma ) AND see . theme ( x _ 1 , x _ 3 ) "
        "AND cat . nmod . on ( x _ 3 , x _ 6 ) AND mat ( x _ 6 )"
    )
    assert as_role_pairs(form) == "agent ( see , Emma ) AND theme ( see , * cat ) AND on ( * cat , mat )"


def test_feed_dropout_touches_only_what_the_next_step_reads():
    examples = rows("a b = A B A \n b = B")
    blueprint = fit(examples, name="lexicon", hidden=8, read_feature=True, feed_dropout=0.5)
    model, batch = fresh(blueprint), pad([blueprint.featurizer.item(row) for row in examples])
    plain, dropped = (model.forward(batch, Noise(key)).logits for key in (None, jax.random.key(0)))
    # The first step has nothing fed to it.
    np.testing.assert_allclose(dropped[:, 0], plain[:, 0], atol=1e-6)
    assert np.abs(dropped[:, 1] - plain[:, 1]).max() > 1e-3
