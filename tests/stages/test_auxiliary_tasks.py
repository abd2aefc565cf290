import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import compozoo
from compozoo.data_pipelines.auxiliary import supertags
from compozoo.data_pipelines.auxiliary.settings import AuxiliaryConfig
from compozoo.data_pipelines.auxiliary.tasks import auxiliary_task, denoise
from compozoo.data_pipelines.benchmarks.cogs_novel import HELD_OUT, with_words_replaced
from compozoo.data_pipelines.examples import Benchmark, Example
from compozoo.data_pipelines.generators.sampling import rule
from compozoo.errors import UserError


def only_train(*examples):
    return Benchmark("mine", {"train": lambda: examples, "test": lambda: pytest.fail("test was read")})


def pairs(main=None, **settings):
    task = auxiliary_task(AuxiliaryConfig(**settings), main or only_train(Example("a cat ran", "x")), seed=0)
    return [example[:2] for example in task["train"]]


def test_glossing_maps_each_word_to_a_symbol_of_its_own():
    assert pairs(task="glossing") == [("a cat ran", "a' cat' ran'")]
    assert pairs(task="glossing", gloss="same", max_words=2) == [("a cat", "a cat"), ("ran", "ran")]
    drawn = pairs(task="glossing", random_sentences=30)
    assert len(drawn) == 31 and {source.split()[0] for source, _ in drawn} == {"a", "cat", "ran"}


def test_any_text_file_serves(tmp_path):
    (file := tmp_path / "text.txt").write_bytes("\ufeffdogs\tbark\r\n\r\nso  do we".encode())
    assert pairs(task="glossing", text=str(file)) == [
        ("dogs bark", "dogs' bark'"),
        ("so do we", "so' do' we'"),
    ]
    file.write_text("\n")
    with pytest.raises(UserError, match="holds no sentences"):
        pairs(task="denoising", text=str(file))


@given(st.integers(1, 80), st.floats(0.01, 0.5), st.floats(1, 5), st.integers(0, 99))
def test_the_spans_of_a_denoising_target_restore_the_sentence(length, noise, span, seed):
    words = [f"w{index}" for index in range(length)]
    example = denoise(words, noise, span, np.random.default_rng(seed))
    spans = dict(re.findall(r"(<extra_id_\d+>) ([^<]+)", example.target))
    assert " ".join(spans.get(token, token) for token in example.source.split()).split() == words
    assert example.target.count("w") == max(1, round(noise * length))
    assert "> <" not in example.source


@pytest.mark.parametrize(
    "text",
    [
        "a|NP/N cat|N\n\nrun|S\\NP\n",
        "a|DT|NP/N cat|NN|N\nrun|VB|S\\NP",
        "a\tNP/N\r\ncat\tN\r\n\r\n\r\nrun S\\NP",
    ],
)
def test_tagged_files_are_read_in_either_layout(tmp_path, text):
    (file := tmp_path / "tagged.txt").write_bytes(text.encode())
    assert pairs(task="supertagging", text=str(file)) == [("a cat", "NP/N N"), ("run", "S\\NP")]


@pytest.mark.parametrize("text", ["a|D\nb|N cat\n", "a D\nthe cat ran\n"])
def test_an_untagged_word_gives_its_line(tmp_path, text):
    (file := tmp_path / "tagged.txt").write_text(text)
    with pytest.raises(UserError, match="line 2"):
        supertags.read(file)


def test_supertags_come_from_derivations():
    subject = rule("NP -> <Det> <N>", rule("Det -> a"), rule("N -> cat"))
    tree = rule("S -> <theme> was <V>", subject, rule("V:see -> seen"))
    tags = "NP>[Det]_N NP>Det_[N] S>theme_[was]_V S>theme_was_[V] ."
    main = only_train(Example("A cat was seen .", "x", structure=tree))
    assert pairs(main, task="supertagging") == [("A cat was seen .", tags)]
    assert len(pairs(compozoo.load_data("generated/cogs-like:size=300"), task="supertagging")) == 300
    with pytest.raises(UserError, match="needs derivations"):
        pairs(task="supertagging")


def test_only_whole_words_are_replaced():
    changed = with_words_replaced(only_train(Example("ship worshipped", "ship . agent")), {"ship": "zop"})
    assert changed["train"][0][:2] == ("zop worshipped", "zop . agent")


@pytest.mark.data
@pytest.mark.parametrize("spec", ["cogs/novel_strings:length=long", "cogs/novel_tokens"])
def test_the_control_renames_the_21_held_out_words_and_nothing_else(spec):
    def words(name):
        return " ".join(f"{row.source} {row.target}" for row in compozoo.load_data(name).rows()).split()

    spelling = set(zip(words("cogs"), words(spec), strict=True))
    assert len(spelling) == len({old for old, _ in spelling}) == len({new for _, new in spelling})
    assert {old for old, new in spelling if old != new} == set(HELD_OUT) and len(HELD_OUT) == 21
