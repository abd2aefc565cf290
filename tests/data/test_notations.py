import random
from itertools import permutations

import pytest

from compozoo.data_pipelines.examples import NotationError
from compozoo.data_pipelines.notations import brackets, funql, logical_form, sparql, variable_free
from compozoo.data_pipelines.notations.equivalence import equivalent, same_when_reformatted
from compozoo.data_pipelines.notations.logical_form import Term

CAT = "* cat ( x _ 1 ) ; see . agent ( x _ 2 , x _ 1 ) AND see . theme ( x _ 2 , Ann )"


def test_a_logical_form_by_hand():
    terms = (Term(("cat",), (1,), True), Term(("see", "agent"), (2, 1)), Term(("see", "theme"), (2, "Ann")))
    assert logical_form.parse(CAT) == terms
    assert logical_form.write(terms) == CAT
    free = variable_free.from_logical_form(CAT)
    assert free == "see ( agent = * cat , theme = Ann )"
    assert variable_free.parse(free).edges[0] == ("agent", variable_free.Node("cat", True))
    assert variable_free.write(variable_free.parse(free)) == free


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (logical_form.parse, "cat ( x _ 1"),
        (logical_form.parse, "LAMBDA a . cat ( a )"),
        (variable_free.parse, "see ( cat )"),
        (funql.parse, "answer(state(all)))"),
        (funql.parse, "f(" * 100_000),
        (sparql.parse, "SELECT { a b c"),
        (sparql.parse, ""),
    ],
    ids=range(7),
)
def test_malformed_text_is_refused(parse, text):
    with pytest.raises(NotationError):
        parse(text)


@pytest.mark.parametrize(
    ("prediction", "right"),
    [
        ("agent ( 9 , 5 ) AND see(9) ; * cat ( 5 ) ; see ( 9 )", True),
        ("cat ( 7 ) ; see ( 4 ) AND agent ( 4 , 7 )", False),
        ("* cat ( 7 ) ; see ( 4 ) AND agent ( 7 , 4 )", False),
        ("* cat ( 4 ) ; see ( 4 ) AND agent ( 4 , 4 )", False),
        ("* cat ( 7 ) ; see ( 4 ) AND agent ( 4 ,", False),
    ],
)
def test_semantic_match(prediction, right):
    assert equivalent(prediction, "* cat ( 7 ) ; see ( 4 ) AND agent ( 4 , 7 )") is right


def edges(pairs):
    return " AND ".join(f"e ( {a} , {b} )" for a, b in pairs)


def test_semantic_match_agrees_with_trying_every_renaming():
    rng = random.Random(0)
    answers = set()
    for _ in range(300):
        one, other = ({(rng.randrange(4), rng.randrange(4)) for _ in range(3)} for _ in range(2))
        expected = any({(p[a], p[b]) for a, b in one} == other for p in permutations(range(4)))
        assert equivalent(edges(one), edges(other)) == expected
        answers.add(expected)
    assert answers == {True, False}


def test_semantic_match_on_symmetric_and_deep_forms():
    ring = edges((n, (n + 1) % 6) for n in range(6))
    assert equivalent(ring, edges((n + 10, (n - 1) % 6 + 10) for n in range(6)))
    assert not equivalent(ring, edges([(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 3)]))
    assert equivalent(edges((n, n + 1) for n in range(40)), edges((n + 1, n) for n in range(40)))


def test_slog_reformatting():
    moved = "* cat ( x _ 4 ) ; see . theme ( x _ 9 , Ann ) AND see . agent ( x _ 9 , x _ 4 )"
    assert same_when_reformatted(moved, CAT)
    assert not same_when_reformatted(moved.replace("9 , x _ 4", "9 , x _ 5"), CAT)


def test_the_reversible_form_by_hand():
    query = (
        "ASK { ?x a t . ?x p|ns:q M0 . ?x p|ns:q M1 . ?x r M0 . ?x r M1 . FILTER ( ?x != M0 ) . "
        "FILTER ( ?x != M0 ) . M1 ^ns:s ?x }"
    )
    form = sparql.ReversibleForm([query])
    assert form.encode(query) == (
        "ASK lb ( ?x a t ) . ( ?x ( q , r ) ( M0 , M1 ) ) . ( FILTER ( ?x != M0 ) ) . "
        "( FILTER ( ?x != M0 ) ) . ( M1 ( #ns:s ) ( ?x ) ) rb"
    )
    assert form.decode(form.encode(query)) == query


def test_relations_that_would_share_a_short_name_stay_apart():
    query = "ASK { M0 a/ns:c M1 . M0 b/ns:c M2 }"
    form = sparql.ReversibleForm([query])
    assert form.decode(form.encode(query)) == query


def test_funql_with_explicit_arguments():
    tree = funql.parse("answer(most(state(loc_1(city(cityid('new york', _))))))")
    assert funql.parse(brackets.write(tree)) == tree
    assert brackets.write(funql.make_arguments_explicit(tree)) == (
        "answer ( most ( state , loc_1 , intersection ( city , cityid ( ' new york ' , _ ) ) ) )"
    )
