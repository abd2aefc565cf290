"""A meta-trained model uses new pairs at prediction time."""

from pathlib import Path

import pytest

import compozoo
from compozoo.conformance.subject import toy_examples
from compozoo.data_pipelines.readers.support import read_support
from compozoo.errors import UserError
from tests.methods.helpers import fit, rows

PAIRS = rows("dax = I_JUMP \n wif twice = I_RUN I_RUN")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("meta")
    for split in ("train", "test"):
        (folder / f"{split}.tsv").write_text(
            "".join(f"{row.source}\t{row.target}\n" for row in toy_examples(False))
        )
    recipe = Path(__file__).parents[1] / "conformance" / "recipes" / "meta-seq2seq.yaml"
    return compozoo.train(recipe, folder, out=folder / "run", overrides={"data.engine": "numpy"}, quiet=True)


def test_support_changes_the_meanings_of_known_words(run):
    assert run.predict("dax and wif twice") == ["DAX WIF WIF"]
    assert run.predict("dax and wif twice", support={"dax": "WIF", "wif": "DAX"}) == ["WIF DAX DAX"]


def test_a_new_word_and_a_new_token_from_a_file(run, cli, tmp_path):
    (tmp_path / "new.txt").write_text("blick -> PURPLE\nfep -> LUG\n")
    outcome = cli(
        "predict", run.path, "blick twice", "fep and dax", "--support", tmp_path / "new.txt", "--strict"
    )
    assert (outcome.code, outcome.out) == (0, "PURPLE PURPLE\nLUG DAX\n")


@pytest.mark.parametrize(
    ("support", "source", "message"),
    [
        ({"dax thrice": "DAX DAX DAX"}, "dax", "cannot read 'thrice'"),
        ({"blick": "PURPLE"}, "dax and wif and lug and zup", "no symbol left for 'PURPLE'"),
    ],
)
def test_support_that_cannot_be_read_is_named(run, support, source, message):
    with pytest.raises(UserError, match=message):
        run.predict(source, support=support)


def scan_like(**model):
    train = rows("walk = W \n jump = J \n run = R \n turn left = L \n turn right = T")
    train += rows("walk left and jump right = L W T J")
    classes = [{"walk": "W", "run": "R", "jump": "J"}, {"left": "L", "right": "T"}]
    return fit(train, word_classes=classes, **model).featurizer


def test_a_synonym_and_a_new_word_get_different_stand_ins():
    taught = scan_like(name="meta-seq2seq").with_support(rows("dax = D \n wif = J"), ["dax and wif"])
    assert taught.words("dax and wif") == ("run", "and", "jump")
    assert len({pair.source for pair in taught.given + taught.library}) == len(taught.given + taught.library)


def test_a_new_word_joins_the_class_whose_place_it_is_in(caplog):
    featurizer = scan_like(name="meta-seq2seq")
    assert featurizer.with_support(rows("turn up = U"), ["walk up"]).words("walk up") == ("walk", "right")
    with pytest.raises(UserError, match="cannot read 'up'"):
        featurizer.with_support(rows("and up = U"), ["walk up"])
    featurizer.with_support(rows("turn = L"), ["walk"])
    assert "no word of the model's classes" in caplog.text


def test_mlc_keeps_the_pairs_that_the_query_needs():
    query = "dax left and walk right"
    taught = scan_like(name="mlc", study=4, retrieve=1).with_support(rows("wif = F \n dax = D"), [query])
    shown = " ".join(taught.tokens(compozoo.Example(query, ""))[0])
    assert all(pair in shown for pair in ("walk -> W", "turn left -> L", "turn right -> T"))


def test_a_new_function_leaves_the_words_that_it_is_shown_with():
    train = rows("dax = RED \n lug = BLUE \n dax fep = RED RED RED")
    featurizer = fit(train, name="mlc", episodes="grammars", pairing="joined").featurizer
    assert featurizer.with_support(rows("dax glorp = RED RED"), ["lug glorp"]).library == featurizer.library
    assert [p.source for p in featurizer.with_support(rows("dax = PINK"), ["dax"]).library] == [("lug",)]


def test_other_models_refuse_support():
    with pytest.raises(UserError, match="Only meta-trained"):
        fit(PAIRS, name="rnn").featurizer.with_support(PAIRS, [])


def test_mlc_studies_the_given_pairs_in_place_of_those_they_contradict():
    featurizer = fit(toy_examples(False), name="mlc", study=2, retrieve=1, invented=1).featurizer
    taught = featurizer.with_support(rows("dax = WIF"), ["dax and lug"])
    shown = " ".join(taught.tokens(compozoo.Example("dax and lug", ""))[0])
    assert "dax -> WIF" in shown and "lug -> LUG" in shown
    with pytest.raises(UserError, match="reads 2 study pairs"):
        featurizer.with_support(toy_examples(False)[:3], [])


@pytest.mark.parametrize(
    "content",
    [
        b"dax -> I_JUMP\nwif twice -> I_RUN I_RUN\n",
        "dax\t\u2192\tI_JUMP\r\n\r\n wif  twice=>I_RUN I_RUN".encode("utf-16"),
        b"\xef\xbb\xbfsource\ttarget\ndax\tI_JUMP\nwif twice\tI_RUN I_RUN\ndax\tI_JUMP\n",
        b'Source -> Target\n"dax -> I_JUMP"\n"wif twice -> I_RUN I_RUN"\n',
        b"IN: dax OUT: I_JUMP\nIN: wif twice OUT: I_RUN I_RUN\n",
    ],
)
def test_files_as_people_save_them(content, tmp_path):
    (tmp_path / "support.txt").write_bytes(content)
    assert read_support(tmp_path / "support.txt") == PAIRS == read_support([row[:2] for row in PAIRS])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a -> A\nb B\nc -> C\n", "line 2: expected one"),
        ("a -> A -> B\n", "line 1: expected one"),
        ("a ->\n", "line 1: the target is empty"),
        ("a -> A\na -> B\n", "two targets"),
        ("", "no examples"),
    ],
)
def test_bad_files(content, message, tmp_path):
    (tmp_path / "support.txt").write_text(content)
    with pytest.raises(UserError, match=message):
        read_support(tmp_path / "support.txt")
