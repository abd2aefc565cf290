"""The clauses of COGS's fragment of English, and the logical form of a derivation."""

from compozoo.data_pipelines.examples import Tree
from compozoo.data_pipelines.generators.sampling import symbols
from compozoo.data_pipelines.notations import logical_form
from compozoo.data_pipelines.notations.logical_form import Term

FRAMES = {
    "unergative": "<agent> <V>",
    "unaccusative": "<theme> <V>",
    "transitive": "<agent> <V> <theme>",
    "passive": "<theme> was <V>",
    "passive_by": "<theme> was <V> by <agent>",
    "pp_dative": "<agent> <V> <theme> to <recipient>",
    "do_dative": "<agent> <V> <recipient> <theme>",
    "pp_dative_passive": "<theme> was <V> to <recipient>",
    "pp_dative_passive_by": "<theme> was <V> to <recipient> by <agent>",
    "do_dative_passive": "<recipient> was <V> <theme>",
    "do_dative_passive_by": "<recipient> was <V> <theme> by <agent>",
    "that": "<agent> <V> that <ccomp>",
    "infinitive": "<agent> <V> to <xcomp>",
}
"""The right sides of the rules for `S`. The other rules are `NP -> <Name>`, `NP -> <Det> <N>`,
`NP -> <Det> <N> <P> <NP>`, and words such as `N -> cat` and, with its lemma, `V:eat -> ate`."""


class _Reader:
    """Walks a derivation from left to right, collecting `(predicate, positions of its arguments)`."""

    def __init__(self) -> None:
        self.words: list[str] = []
        self.lemmas: dict[int, str] = {}
        self.names: set[int] = set()
        self.definite: set[int] = set()
        self.facts: list[tuple[tuple[str, ...], tuple[int, ...]]] = []

    def read(self, tree: Tree) -> int:
        """Return the position of the head word."""
        category = tree.label.split()[0]
        heads = {}
        for symbol, child in symbols(tree):
            if child:
                heads[symbol] = self.read(child)
            else:
                self.words.append(symbol)
        if not heads:
            self.lemmas[len(self.words) - 1] = category.partition(":")[2] or self.words[-1].lower()
            return len(self.words) - 1
        return self._clause(heads) if category == "S" else self._noun_phrase(heads)

    def _clause(self, heads: dict[str, int]) -> int:
        verb = heads.pop("V")
        self.facts += [((self.lemmas[verb], role), (verb, head)) for role, head in heads.items()]
        if "xcomp" in heads:
            self.facts.append(((self.lemmas[heads["xcomp"]], "agent"), (heads["xcomp"], heads["agent"])))
        return verb

    def _noun_phrase(self, heads: dict[str, int]) -> int:
        if "Name" in heads:
            self.names.add(heads["Name"])
            return heads["Name"]
        noun = heads["N"]
        self.facts.append(((self.lemmas[noun],), (noun,)))
        if self.words[heads["Det"]] == "the":
            self.definite.add(noun)
        if "P" in heads:
            self.facts.append(((self.lemmas[noun], "nmod", self.words[heads["P"]]), (noun, heads["NP"])))
        return noun


def interpret(derivation: Tree) -> tuple[str, str]:
    """A clause's sentence and its logical form, with terms in the order of their arguments' positions."""
    reader = _Reader()
    reader.read(derivation)
    terms = [
        Term(
            predicate,
            tuple(reader.words[position] if position in reader.names else position for position in positions),
            definite=len(positions) == 1 and positions[0] in reader.definite,
        )
        for predicate, positions in sorted(reader.facts, key=lambda fact: fact[1])
    ]
    sentence = " ".join(reader.words)
    return f"{sentence[0].upper()}{sentence[1:]} .", logical_form.write(terms)
