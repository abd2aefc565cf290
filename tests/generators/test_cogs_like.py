from collections import Counter

import pytest

from compozoo import UserError, load_data
from compozoo.data_pipelines.benchmarks.cogs import GROUPS
from compozoo.data_pipelines.generators.cogs_like import HELD_OUT_WORDS
from compozoo.data_pipelines.generators.cogs_semantics import interpret
from compozoo.data_pipelines.notations import logical_form
from tests.generators.cogs_parser import parse


@pytest.fixture(scope="module")
def data():
    return load_data("generated/cogs-like:size=3000,gen_size=40,depth=3,gen_depth=6")


def sentences(rows):
    return [row for row in rows if row.category != "primitive"]


def learn_verbs(train):
    """Each verb form's lemma, and the verbs whose lone subject is a theme."""
    lemmas, unaccusatives = {}, set()
    for row in sentences(train):
        words = row.source.split()
        roles = [term for term in logical_form.parse(row.target) if len(term.predicate) == 2]
        for (lemma, role), (verb, _), _ in roles:
            lemmas[words[verb]] = lemmas[lemma] = lemma
            if role == "theme" and verb == len(words) - 2 and words[verb - 1] != "was":
                unaccusatives.add(lemma)
    primitives = {row.source: row.source for row in train if "LAMBDA e" in row.target}
    return lemmas | primitives, unaccusatives


def test_meaning_worked_by_hand():
    sentence = "The cat on a mat said that Emma was given the cake by a dog ."
    assert interpret(parse(sentence, {"said": "say", "given": "give"}, set())) == (
        sentence,
        "* cat ( x _ 1 ) ; * cake ( x _ 11 ) ; cat . nmod . on ( x _ 1 , x _ 4 ) AND mat ( x _ 4 ) "
        "AND say . agent ( x _ 5 , x _ 1 ) AND say . ccomp ( x _ 5 , x _ 9 ) "
        "AND give . recipient ( x _ 9 , Emma ) AND give . theme ( x _ 9 , x _ 11 ) "
        "AND give . agent ( x _ 9 , x _ 14 ) AND dog ( x _ 14 )",
    )


@pytest.mark.data
def test_semantics_give_every_official_target():
    cogs = load_data("cogs")
    verbs = learn_verbs(cogs["train"])
    rows = sentences(cogs.rows())
    assert len(rows) == 51_012
    assert [row.source for row in rows if interpret(parse(row.source, *verbs)) != row[:2]] == []


def test_train_teaches_all_that_gen_needs(data):
    verbs = learn_verbs(data["train"])
    for row in [*data["test"], *data["gen"]]:
        assert parse(row.source, *verbs) == row.structure
        assert interpret(row.structure) == row[:2]


def test_gen_has_the_21_categories_and_nothing_from_train(data):
    assert Counter(row.category for row in data["gen"]) == dict.fromkeys(sum(GROUPS.values(), ()), 40)
    assert not {row.source for row in data["gen"]} & {row.source for row in data["train"]}


def roles_of(word, row):
    """The roles that a noun or name fills, or that a verb assigns, in the order of the sentence."""
    words = row.source.split()
    return tuple(
        term.predicate[1]
        for term in logical_form.parse(row.target)
        if len(term.predicate) == 2
        and word in (term.predicate[0], *(words[a] if isinstance(a, int) else a for a in term.arguments[1:]))
    )


def test_held_out_words_occur_once_in_train_and_never_in_dev_or_test(data):
    for word in HELD_OUT_WORDS:
        uses = [sum(word in row.target.split() for row in data[split]) for split in ("train", "dev", "test")]
        assert uses == [1, 0, 0], word


@pytest.mark.parametrize(
    ("category", "word", "trained", "tested"),
    [
        ("subj_to_obj_common", "hedgehog", "agent", ("theme",)),
        ("subj_to_obj_proper", "Lina", "agent", ("theme",)),
        ("obj_to_subj_common", "cockroach", "theme", ("agent",)),
        ("obj_to_subj_proper", "Charlie", "theme", ("agent",)),
        ("active_to_passive", "bless", "agent", ("theme",)),
        ("passive_to_active", "squeeze", "theme", ("agent", "theme")),
        ("obj_omitted_transitive_to_transitive", "bake", "agent", ("agent", "theme")),
        ("unacc_to_transitive", "shatter", "theme", ("agent", "theme")),
        ("do_dative_to_pp_dative", "teleport", "agent recipient", ("agent", "theme", "recipient")),
        ("pp_dative_to_do_dative", "ship", "agent theme", ("agent", "recipient", "theme")),
        ("only_seen_as_transitive_subj_as_unacc_subj", "cobra", "agent", ("theme",)),
        ("only_seen_as_unacc_subj_as_obj_omitted_transitive_subj", "hippo", "theme", ("agent",)),
        ("only_seen_as_unacc_subj_as_unerg_subj", "hippo", "theme", ("agent",)),
        ("prim_to_subj_common", "shark", "", ("agent",)),
        ("prim_to_subj_proper", "Paula", "", ("agent",)),
        ("prim_to_obj_common", "shark", "", ("theme",)),
        ("prim_to_obj_proper", "Paula", "", ("theme",)),
        ("prim_to_inf_arg", "crawl", "", ("xcomp", "agent")),
    ],
)
def test_each_lexical_gap_changes_the_role_of_its_word(data, category, word, trained, tested):
    seen = [roles_of(word, row) for row in sentences(data["train"]) if word in row.target.split()]
    assert [" ".join(roles)[: len(trained)] for roles in seen] == [trained] * bool(trained)
    for row in data["gen"]:
        if row.category == category:
            assert roles_of(word, row)[: len(tested)] == tested
            assert roles_of(word, row) not in seen


def test_structural_gaps(data):
    def depths(rows, marker):
        return {row.target.count(marker) for row in rows}

    def modifies_subject(row):
        return row.source.split()[2] in ("in", "on", "beside")

    gen = {name: [row for row in data["gen"] if row.category == name] for name in GROUPS["structural"]}
    assert depths(data["train"], "ccomp") == depths(data["train"], "nmod") == {0, 1, 2, 3}
    assert depths(gen["cp_recursion"], "ccomp") == depths(gen["pp_recursion"], "nmod") == {4, 5, 6}
    assert all(map(modifies_subject, gen["obj_pp_to_subj_pp"]))
    assert not any(map(modifies_subject, sentences(data["train"])))


def test_the_notation_covers_the_deepest_sentences():
    data = load_data("generated/cogs-like:gen_size=10,depth=20,gen_depth=40")
    assert {token for row in data["gen"] for token in row.target.split() if token.isdigit()} <= {
        *data.notation
    }


def test_invented_words_replace_what_is_asked_and_nothing_else():
    plain, some, every = (
        [
            word
            for row in load_data(f"generated/cogs-like:gen_size=5,invented={which}")["gen"]
            for word in row.source.split()
        ]
        for which in ("none", "held_out", "all")
    )
    changed = {old for old, new in zip(plain, some, strict=True) if old != new}
    assert {word.removesuffix("ed")[:4] for word in changed} == {
        word[:4].replace("bake", "bak") for word in HELD_OUT_WORDS
    }
    kept = {old.lower() for old, new in zip(plain, every, strict=True) if old == new}
    assert kept == {"a", "the", "was", "by", "to", "that", "in", "on", "beside", "."}


def test_depths_must_leave_a_gap():
    with pytest.raises(UserError, match="greater than depth"):
        load_data("generated/cogs-like:depth=12")
