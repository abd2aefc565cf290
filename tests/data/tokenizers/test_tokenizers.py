"""Splitting and joining, and the choice of a tokenizer for data that names none."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import compozoo
from compozoo.config.plugins import read_plugin
from compozoo.data_pipelines.examples import Benchmark, Example, GroundedSource, normalize
from compozoo.data_pipelines.tokenizers import TOKENIZERS
from compozoo.data_pipelines.tokenizers.choosing import choose
from compozoo.data_pipelines.tokenizers.fitting import fit_tokenizers
from compozoo.data_pipelines.tokenizers.pair import Tokenizers

PAIRS = [
    ("cities in virginia?", "answer(city(loc_2(stateid('virginia'))))"),
    ("how big is new york, ny?", "answer(size(cityid('new york', 'ny')))"),
    ("rivers in west virginia?", "answer(river(loc_2(stateid('west virginia'))))"),
]
# Marks, the tokenizers' own special tokens, accents, an emoji of three code points, and any text at all.
AWKWARD = [
    "(",
    "'",
    ",",
    " ",
    "a",
    "york",
    "<space>",
    "<join>",
    "<unk>",
    "#",
    "##",
    "北",
    "น้ำ",
    "हिं",
    "👩‍🔬",
    "\u0301",
]
TEXTS = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), max_size=12).map("".join).map(normalize)


def fit(entry=None, pairs=PAIRS, **splits):
    tokenizer = entry and read_plugin(TOKENIZERS, entry)
    rows = {"train": lambda: [Example(*pair) for pair in pairs], **splits}
    return fit_tokenizers(Benchmark("toy", rows), (tokenizer, tokenizer))


@pytest.mark.parametrize("name", TOKENIZERS)
def test_any_text_is_joined_again_as_it_was_and_the_same_after_saving(name, tmp_path):
    tokenizers = fit(name)
    tokenizers.save(tmp_path)
    loaded = Tokenizers.load(tmp_path, (None, None))

    @given(TEXTS, st.randoms())
    def check(text, random):
        spaced = tokenizers.spaced_target(text)
        assert spaced.split() == tokenizers.target.split(text)
        assert (loaded.spaced_target(text), loaded.raw_target(spaced)) == (spaced, text)
        # A model may write the tokens in any order, and no special one may show in its output.
        tokens = tokenizers.target.split(text.replace("<", "").replace("#", "").strip())
        random.shuffle(tokens)
        assert not {"<", "#"} & set(tokenizers.target.join(tokens))

    check()


def test_usual_spacing_costs_no_token_and_a_name_is_the_same_on_both_sides():
    tokenizers = fit()
    assert tokenizers.spaced(Example(*PAIRS[1]))[:2] == (
        "how big is new york , ny ?",
        "answer ( size ( cityid ( ' new york ' , ' ny ' ) ) )",
    )
    assert tokenizers.spaced_target("f( 'a','b')") == "f ( <space> ' a ' , <join> ' b ' )"
    assert tokenizers.spaced_source(GroundedSource("cities  in ohio ?", [1])) == GroundedSource(
        "cities in ohio ?", [1]
    )


def test_scripts_without_spaces_are_split_into_letters_and_other_words_stay_whole():
    tokenizers = fit(pairs=[("列出在Texas的12条河流。", "नदियाँ बताओ।"), ("แม่น้ำ", "río")])
    assert tokenizers.spaced_source("列出在Ohio的35条河流。") == "列 出 在 Ohio 的 35 条 河 流 。"
    assert tokenizers.spaced_source("แม่น้ำ") == "แ ม่ น้ ำ"
    assert tokenizers.spaced_target("नदियाँ बताओ।") == "नदियाँ बताओ ।"


def test_subwords_are_learned_from_train_alone_and_cut_both_sides_alike():
    def never():
        raise AssertionError("test was read")

    tokenizers = fit("subwords", [("walked", "WALK(walked)"), ("talked", "TALK(talked)")], test=never)
    assert tokenizers.spaced_source("walked balked") == "walked b ##alked"
    assert tokenizers.spaced_target("WALK(balked)") == "W ##ALK ( b ##alked )"
    assert fit("subwords") == fit("subwords")


@pytest.mark.parametrize(
    ("sources", "targets", "expected"),
    [
        (["cities in ohio"], ["answer(city(loc_2(stateid(ohio))))"], "whitespace punctuation"),
        (["Where is it?"], ["( lambda $0 e ( loc:t $0 ) )"], "punctuation whitespace"),
        (["告诉我在俄亥俄的城市"], ["city ( 俄亥俄 )"], "punctuation punctuation"),
        (["告诉 我 在 弗吉尼亚 的 城市"], ["city ( 弗吉尼亚 )"], "whitespace whitespace"),
        (["call Ana"], ['call ( "Ana" )'], "whitespace punctuation"),
        (["Is it in New York?"], ["in ( it , 'New York' )"], "punctuation punctuation"),
        (["call her"], ['call ( "Ana" )'], "whitespace whitespace"),
        (["call Ana 's son"], ["call ( ' Ana ' 's son )"], "whitespace whitespace"),
        (["3+4*2"], ["11"], "punctuation whitespace"),
        (
            ["Was M1 's son [MASK]"],
            ["SELECT count(*) WHERE { ?x0 ns:a.b M1 . M1 a ns:c }"],
            "whitespace whitespace",
        ),
        (["in st. louis", *"abcdefghijk"], ["V;PST", "card-arrival", "I_JUMP"], "whitespace whitespace"),
    ],
)
def test_only_raw_text_is_split_further(sources, targets, expected):
    assert [tokenizer.name for tokenizer in choose(sources, targets)] == expected.split()


def test_a_name_in_tight_quotes_is_the_token_that_the_source_has():
    tokenizers = fit(pairs=[("call Ana", 'call ( "Ana" )'), ("text Bo now", 'text ( "Bo" , now )')])
    assert tokenizers.spaced_target('call ( "Cy" )').split() == ["call", "(", '"', "Cy", '"', ")"]
    assert tokenizers.target.join(["call", "(", '"', "Cy", '"', ")"]) == 'call ( "Cy" )'


@pytest.mark.data
@pytest.mark.parametrize("name", ["miniscan", "cogs", "geoquery/standard", "generated/cfq-like:size=300"])
def test_a_benchmark_would_stay_as_it_is_even_as_a_users_own_file(name):
    benchmark = compozoo.load_data(name)
    assert benchmark.tokenizer == "whitespace"
    assert not fit(pairs=[row[:2] for row in benchmark["train"]]).changes_text


def test_data_check_and_export_work_in_the_tokens_of_a_default_recipe(tmp_path):
    test = [("rivers in ny?", "answer(river(loc_2(stateid('ny'))))")]
    check = compozoo.check_data({"train": PAIRS, "test": test})
    assert (check.splits["test"]["best_score"], check.tokenizers["target"]) == (1, "punctuation")
    compozoo.export_data({"train": PAIRS}, tmp_path, augment=["{name: recombination, concatenate: 1}"])
    rows = {row[:2] for row in compozoo.load_data(tmp_path)["train"]}
    assert rows > {*PAIRS, ("rivers in virginia?", "answer(river(loc_2(stateid('virginia'))))")}
