"""CFQ's subset of SPARQL: a header, and a conjunction of clauses between braces."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, product
from typing import NamedTuple

from compozoo.data_pipelines.examples import Codec, NotationError, normalize


class Query(NamedTuple):
    """`SELECT DISTINCT ?x0 WHERE { ?x0 a film.actor . FILTER ( ?x0 != M0 ) }`, with two clauses."""

    header: str
    clauses: tuple[str, ...]


def tokenize(raw: str) -> str:
    """A query as Keysers et al. give it to a model. A property path keeps its inner `ns:`."""
    tokens = (token.removeprefix("ns:") for token in raw.replace("count(*)", "count ( * )").split())
    return " ".join("m_" + token[2:] if token.startswith("m.") else token for token in tokens)


def _split(tokens: Iterable[str], separator: str) -> list[str]:
    return [" ".join(run) for between, run in groupby(tokens, separator.__eq__) if not between]


def parse(text: str, braces: tuple[str, str] = ("{", "}")) -> Query:
    tokens = text.split()
    if [token for token in tokens if token in braces] != list(braces) or tokens[-1] != braces[1]:
        raise NotationError("a SPARQL query", f"it needs one body between {' and '.join(braces)}", text)
    start = tokens.index(braces[0])
    return Query(" ".join(tokens[:start]), tuple(_split(tokens[start + 1 : -1], ".")))


def write(query: Query, braces: tuple[str, str] = ("{", "}")) -> str:
    return f"{query.header} {braces[0]} {' . '.join(query.clauses)} {braces[1]}"


def sort_clauses(text: str) -> str:
    """A query with its clauses in order and without repeats. A malformed one is left as it is."""
    try:
        header, clauses = parse(text)
    except NotationError:
        return normalize(text)
    # Filters keep their repeats, as in Herzig et al. (2021).
    filters = [clause for clause in clauses if clause.startswith("FILTER")]
    return write(Query(header, tuple(sorted([*set(clauses).difference(filters), *filters]))))


def _triple(clause: str) -> list[str] | None:
    """Subject, relation and object. A type statement or a filter is not a triple."""
    tokens = clause.split()
    return tokens if len(tokens) == 3 and tokens[1] != "a" else None


class ReversibleForm:
    """The reversible intermediate form of Herzig et al. (2021), which is closer to the question.

    Relations get short names, and those that share a subject and objects are written once:
    `( M0 ( film.director.film , film.editor.film ) ( M1 , M2 ) )`. The short names come from the queries
    that it is built on, which should be the training set's.
    """

    _BRACES = ("lb", "rb")

    def __init__(self, queries: Iterable[str]) -> None:
        clauses = {clause for query in set(queries) for clause in parse(query).clauses}
        rivals = defaultdict(set)
        for _, relation, _ in filter(None, map(_triple, clauses)):
            short = relation.replace("^", "#") if relation[0] == "^" else relation.rpartition("ns:")[2]
            rivals[short].add(relation)
        # Relations that would share a short name keep their long ones.
        self._long = {short: min(names) for short, names in rivals.items() if len(names) == 1}
        self._short = {relation: short for short, relation in self._long.items()}

    def encode(self, text: str) -> str:
        header, clauses = parse(text)
        objects: dict[tuple[str, str], list[str]] = defaultdict(list)
        for subject, relation, object_ in filter(None, map(_triple, clauses)):
            objects[subject, relation].append(object_)
        groups: dict[tuple[str, str], dict[str, None]] = {}
        for position, clause in enumerate(clauses):
            if triple := _triple(clause):
                subject, relation, _ = triple
                relations = groups.setdefault((subject, " , ".join(objects[subject, relation])), {})
                relations[self._short.get(relation, relation)] = None
            else:
                groups[clause, str(position)] = {}
        written = [
            f"( {start} ( {' , '.join(relations)} ) ( {ends} ) )" if relations else f"( {start} )"
            for (start, ends), relations in groups.items()
        ]
        return write(Query(header, tuple(written)), self._BRACES)

    def decode(self, text: str) -> str:
        """The query, with its clauses in order. Repeats stay, since a few gold queries have them."""
        header, groups = parse(text, self._BRACES)
        clauses = [clause for group in groups for clause in self._expand(group, text)]
        return write(Query(header, tuple(sorted(clauses))))

    def _expand(self, group: str, text: str) -> Iterator[str]:
        inner = group[2:-2]
        subject, _, rest = inner.partition(" ( ")
        relations, between, ends = rest.removesuffix(" )").partition(" ) ( ")
        if group != f"( {inner} )" or (between and not rest.endswith(" )")):
            raise NotationError("a reversible form", f"{group[:60]!r} is not in brackets", text)
        if not between:
            yield inner
            return
        for relation, end in product(relations.split(" , "), ends.split(" , ")):
            yield f"{subject} {self._long.get(relation, relation)} {end}"


CODEC = Codec(parse, write)
