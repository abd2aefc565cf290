"""What meta seq2seq and MLC are trained on, read back from their batches."""

from collections import Counter
from itertools import cycle, groupby

import jax
import numpy as np
import pytest

import compozoo
from compozoo.data_pipelines.batching import BatchSpec, pad
from compozoo.data_pipelines.benchmarks.scan_grammar import VERBS, interpret
from compozoo.data_pipelines.tokenizers.vocabulary import END, SPECIALS
from compozoo.errors import UserError
from compozoo.models.featurizer import TrainingData
from compozoo.models.layers.noise import Noise
from compozoo.models.meta.grammars import Function, RewritingGrammar, random_grammar
from tests.methods.helpers import fit, fresh, rows

GOLD = RewritingGrammar(
    {"dax": "RED", "lug": "BLUE", "wif": "GREEN", "zup": "YELLOW"},
    [Function("fep", "u", (0, 0, 0)), Function("blicket", "uu", (0, 1, 0)), Function("kiki", "xx", (1, 0))],
)


def scan(split, resources=("word_classes",), **model):
    benchmark = compozoo.load_data(f"scan/{split}")
    given = {name: benchmark.resources[name]() for name in resources}
    featurizer = fit(benchmark["train"], given, **model).featurizer
    return featurizer, featurizer.training_rows(TrainingData(benchmark["train"], (), given))


def drawn(featurizer, examples, count):
    """Each row of a batch, with words in place of ids."""
    for used, arrays in featurizer.batches(examples, BatchSpec(count, buckets=2))(0):
        flat = {name: array[:used].reshape(-1, *array.shape[2:]) for name, array in arrays.items()}
        for row in np.flatnonzero(flat["target"].reshape(len(flat["target"]), -1).any(1)) if used else ():
            yield {name: array[row] for name, array in flat.items()}


def spell(vocabulary, ids):
    return [vocabulary.word(index) for index in ids if index >= SPECIALS]


def pairs(featurizer, episode, prefix=""):
    sides = zip(episode[f"{prefix}source"], episode[f"{prefix}target"], strict=True)
    return [(spell(featurizer.source, source), spell(featurizer.target, target)) for source, target in sides]


def assignment(found, words, tokens):
    """The meaning of each of `words`, from the pairs that hold just one of them."""
    meanings = {}
    for source, target in found:
        if len(own := set(source) & set(words)) == 1:
            (token,) = set(target) & set(tokens)
            assert meanings.setdefault(own.pop(), token) == token
    return meanings


def test_permutation_episodes_are_scan_under_every_mapping_but_the_true_one():
    featurizer, commands = scan(
        "addprim_jump",
        ("word_classes", "commands"),
        name="meta-seq2seq",
        word_classes=["verbs"],
        hide="true_mapping",
        queries=60,
    )
    assert len(commands) == 20_910
    assert [" ".join(pair.source) for pair in featurizer.library] == list(VERBS)
    seen = set()
    for episode in drawn(featurizer, commands, 200):
        found, support = pairs(featurizer, episode), pairs(featurizer, episode, "support_")
        meanings = assignment(found, VERBS, VERBS.values())
        assert len(support) == 20 and found[60:] == support
        if len(meanings) == 4:
            seen.add(tuple(map(meanings.get, VERBS)))
            respell = {VERBS[word]: token for word, token in meanings.items()}
            for source, target in found:
                assert [respell.get(token, token) for token in interpret(" ".join(source)).split()] == target
    assert len(seen) == 23 and tuple(VERBS.values()) not in seen


@pytest.mark.parametrize(
    ("split", "name", "spare", "word", "token", "support"),
    [
        ("addprim_jump", "verbs", 20, "jump", "I_JUMP", ["walk", "look", "run", "jump"]),
        ("template_around_right", "directions", 2, "right", "I_TURN_RIGHT", ["turn left", "turn right"]),
    ],
)
def test_augmentation_never_gives_the_hidden_word_its_meaning(split, name, spare, word, token, support):
    featurizer, _ = scan(split, name="meta-seq2seq", word_classes=[name], invented=spare, hide=[word])
    assert [" ".join(pair.source) for pair in featurizer.library] == support
    (group,), rng, given = featurizer.groups, np.random.default_rng(0), Counter()
    for renaming in (featurizer.renaming(rng) for _ in range(5000)):
        given.update(zip(renaming.words.values(), renaming.tokens.values(), strict=True))
    assert {meaning for known, meaning in given if known == word} == set(group.tokens) - {token}
    assert len(group.tokens) == len(support) + spare


def test_length_episodes_show_short_rows_and_ask_long_ones():
    model = {"episodes": "length", "word_classes": ["verbs"], "support": 100, "support_loss": False}
    featurizer, train = scan("length", name="meta-seq2seq", **model)
    assert len(featurizer.library) == 100
    for episode in drawn(featurizer, train, 3):
        shown, asked = (
            [len(target) for _, target in pairs(featurizer, episode, p)] for p in ("support_", "")
        )
        assert (len(shown), len(asked)) == (100, 20) and max(shown) < 12 <= min(asked) <= max(asked) <= 22


def test_joining_targets_changes_neither_the_loss_nor_its_gradient():
    train, found = compozoo.load_data("scan/length")["train"][::40], []
    model = {"name": "meta-seq2seq", "hidden": 8, "support": 7, "queries": 4, "sharpness": 20}
    model |= {"word_classes": [{"walk": "I_WALK", "run": "I_RUN"}], "layers": 1}
    for joined, shape in ((1, (11, 7)), (3, (4, 3))):
        blueprint = fit(train, **model, targets_per_row=joined)
        ((_, arrays),) = blueprint.featurizer.batches(train, BatchSpec(3, buckets=1, row_multiple=4))(0)
        batch = {name: array[0] for name, array in arrays.items()}
        assert (batch["target"].shape[1], batch["support_target"].shape[1]) == shape

        def loss(weights, blueprint=blueprint, batch=batch):
            return tuple(blueprint.build(weights).loss(batch, None, 0))

        found.append(jax.jit(jax.value_and_grad(loss, has_aux=True))(blueprint.initial_weights(0)))
    jax.tree.map(
        lambda apart, joined: np.testing.assert_allclose(joined, apart, rtol=1e-3, atol=1e-4), *found
    )


def test_mutual_exclusivity_leaves_one_word_out_of_the_support():
    train = compozoo.load_data("generated/mutual-exclusivity")["train"]
    featurizer = fit(
        train, name="meta-seq2seq", episodes="mutual_exclusivity", hide="true_mapping"
    ).featurizer
    assert [pair.source for pair in featurizer.library] == [("dax",), ("lug",), ("wif",)]
    left_out = set()
    for episode in drawn(featurizer, train, 40):
        meanings = {
            pair for source, target in pairs(featurizer, episode) for pair in zip(source, target, strict=True)
        }
        shown = {(*source, *target) for source, target in pairs(featurizer, episode, "support_")}
        assert len(meanings) == 4 and len(shown) == 3 and meanings != set(GOLD.primitives.items())
        left_out |= {word for word, _ in meanings - shown}
    assert left_out == set(GOLD.primitives)


def test_mutual_exclusivity_asks_for_short_strings_as_often_as_long_ones():
    train = compozoo.load_data("generated/mutual-exclusivity")["train"]
    featurizer = fit(
        train, name="meta-seq2seq", episodes="mutual_exclusivity", queries=1, support_loss=False
    ).featurizer
    lengths = [len(source) for one in drawn(featurizer, train, 600) for source, _ in pairs(featurizer, one)]
    # Three quarters of the strings have six words.
    assert all(70 < lengths.count(length) < 130 for length in range(1, 7))


def test_held_out_assignments_are_never_shown():
    train = compozoo.load_data("generated/mutual-exclusivity")["train"]
    model = {"name": "meta-seq2seq", "episodes": "mutual_exclusivity", "hide": "true_mapping"}
    featurizer = fit(train, **model, held_out=4).featurizer
    shown = {
        frozenset(pair for sides in pairs(featurizer, episode) for pair in zip(*sides, strict=True))
        for episode in drawn(featurizer, train, 300)
    }
    # Four words have 24 assignments, of which the paper trains on 19.
    assert len(shown) == 19 and frozenset(GOLD.primitives.items()) not in shown
    with pytest.raises(UserError, match="only 23 assignments"):
        fit(train, **model, held_out=23).featurizer.batches(train, BatchSpec(1))


def test_attention_to_padding_depends_on_the_setting_and_not_on_the_batch():
    train = compozoo.load_data("generated/mutual-exclusivity")["train"]
    blueprint = fit(train, name="meta-seq2seq", episodes="mutual_exclusivity", hidden=8, padded_to=7)
    model, item = fresh(blueprint), blueprint.featurizer.item(train[0])
    shapes = {name: array.shape for name, array in item.items()}
    tight, loose = (model.forward(pad([item], shapes | {"source": (n,)}), Noise()) for n in (2, 12))
    np.testing.assert_allclose(tight.logits, loose.logits, atol=1e-6)
    assert tight.attention.shape == (1, 2, 2)
    # One word and the end token leave five positions of padding, which are all alike.
    weights = np.asarray(loose.attention[0])
    assert (weights[:, :7] > 0).all() and not weights[:, 7:].any()
    np.testing.assert_allclose(weights[:, 3:7], weights[:, 2:6], rtol=1e-5)


def study(featurizer, source):
    """The queries and the study pairs written in one of MLC's sources."""
    words = ["$" if index == END else featurizer.source.word(index) for index in source if index]

    def cut(words, mark):
        return [list(part) for is_mark, part in groupby(words, mark.__eq__) if not is_mark]

    pieces = [cut(part, "<next pair>") for part in cut(words, "$")]
    return [piece[0] for piece in pieces], [cut(pair, "<means this>") for p in pieces for pair in p[1:]]


def test_mlc_shuffles_a_whole_episode_alike():
    featurizer, train = scan("addprim_jump", name="mlc", word_classes=["verbs"], always_study=["jump"])
    contexts = 0
    for row in drawn(featurizer, train, 40):
        queries, shown = study(featurizer, row["source"])
        assert len(queries) == len(shown) <= 10 and all(query == queries[0] for query in queries)
        assignment([*shown, (queries[0], spell(featurizer.target, row["target"]))], VERBS, VERBS.values())
        contexts += any("jump" in source and len(source) > 1 for source, _ in shown)
    assert contexts > 15
    first, again = (featurizer.query("jump twice")["source"] for _ in range(2))
    assert (first == again).all() and [["jump"], ["I_JUMP"]] in study(featurizer, first)[1]


def test_mlc_retrieves_a_row_for_each_class_word():
    featurizer, _ = scan(
        "addprim_jump", name="mlc", word_classes=["verbs", "directions"], retrieve=1, study=3
    )
    shown = study(featurizer, featurizer.query("jump left and run")["source"])[1]
    assert sorted(" ".join(source) for source, _ in shown) == ["jump", "run", "turn left"]


def test_the_control_shows_true_pairs_and_no_study():
    featurizer, train = scan("addprim_jump", name="mlc", word_classes=["verbs"], study=0, keep_meanings=True)
    found = [
        [" ".join(spell(featurizer.source, ids)) for ids in row.values()]
        for row in drawn(featurizer, train, 50)
    ]
    assert all(interpret(source) == target for source, target in found)
    assert any("jump " in source for source, _ in found)


def test_the_interpreter_by_hand():
    for source, target, *_ in rows("""
        lug kiki wif fep = GREEN GREEN GREEN BLUE
        wif blicket dax kiki lug = BLUE GREEN RED GREEN
        dax lug fep = RED BLUE BLUE BLUE
        dax kiki lug kiki wif = GREEN BLUE RED
    """):
        assert GOLD.interpret(tuple(source.split())) == tuple(target.split())
    assert GOLD.interpret(("fep", "dax")) is GOLD.interpret(("dax", "fep", "fep")) is None


def test_the_first_matching_rule_decides():
    twice, swap = Function("t", "x", (0, 0)), Function("s", "xx", (1, 0))
    found = [
        RewritingGrammar({"a": "A", "b": "B"}, order).interpret(tuple("asbt"))
        for order in ([twice, swap], [swap, twice])
    ]
    assert found == [tuple("BABA"), tuple("BBA")]


@pytest.mark.data
def test_the_interpreter_gives_all_of_miniscan():
    examples = compozoo.load_data("miniscan").rows()
    assert [" ".join(GOLD.interpret(tuple(row.source.split()))) for row in examples] == [
        r.target for r in examples
    ]


def test_random_grammars_follow_the_published_odds():
    rng = np.random.default_rng(0)
    grammars = [random_grammar(tuple("abcdefghi"), tuple("ABCDEF"), 4, 3, rng) for _ in range(1000)]
    functions = [function for grammar in grammars for function in grammar.functions]
    assert np.mean([len(f.arguments) == 2 for f in functions]) == pytest.approx(0.5, abs=0.04)
    assert np.mean([len(f.output) == 2 for f in functions]) == pytest.approx(0.6, abs=0.04)
    assert all(set(f.output) == set(range(len(f.arguments))) and len(f.output) <= 8 for f in functions)
    for grammar in grammars[:20]:
        found = grammar.pairs(24, rng)
        assert len(set(found)) == 24 and max(len(side) for pair in found for side in pair) <= 8


def test_grammar_episodes_have_fourteen_study_pairs():
    train = [compozoo.Example(" ".join(s), " ".join(t)) for s, t in GOLD.pairs(14, np.random.default_rng(0))]
    model = {"name": "mlc", "episodes": "grammars", "pairing": "joined", "study": 14, "study_queries": 1}
    featurizer = fit(train, **model).featurizer
    assert tuple(map(len, featurizer.groups[0][:2])) == (9, 6)
    for row in drawn(featurizer, train, 20):
        (query,), shown = study(featurizer, row["source"])
        assert len(shown) == 14 and [query, spell(featurizer.target, row["target"])] in shown


def test_a_barred_grammar_is_never_drawn(monkeypatch):
    plain = RewritingGrammar(GOLD.primitives, [])
    draws = cycle([GOLD, plain])
    monkeypatch.setattr("compozoo.models.meta.study_sets.random_grammar", lambda *_: next(draws))
    train = rows("dax fep blicket lug kiki wif zup = RED BLUE GREEN YELLOW")
    grammars = {"barred": ["xx:10", "u:000", "uu:010"], "count": 5}
    featurizer = fit(train, name="mlc", episodes="grammars", study=4, grammars=grammars).featurizer
    shown = [pair for row in drawn(featurizer, train, 5) for pair in study(featurizer, row["source"])[1]]
    assert len(shown) == 20 and all(set(source) <= set(GOLD.primitives) for source, _ in shown)


def test_a_model_trained_on_grammars_has_pairs_to_study_whatever_it_retrieves():
    train = rows("dax = RED\ndax fep = RED RED RED")
    assert len(fit(train, name="mlc", episodes="grammars", retrieve=1).featurizer.library) == 2
