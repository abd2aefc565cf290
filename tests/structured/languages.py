"""Invented languages with the meanings of COGS, any word order, and random words.

Targets are written here from scratch, and not by the codecs under test.
"""

import random
from dataclasses import dataclass, field
from typing import NamedTuple

from compozoo.data_pipelines.examples import Example


class Order(NamedTuple):
    """Each template orders the parts of a phrase. Capitals are phrases, and the rest are function words.

    In a noun phrase, D is the determiner, N the noun and M its modifier. In that, P is the adposition.
    """

    clause: str = "S V O"
    noun: str = "D N M"
    modifier: str = "P N"
    oblique: str = "P N"
    embedded: str = "that C"
    subject: str = "N"
    object: str = "N"
    indefinite_article: bool = True
    stop: bool = True


ORDERS = {
    "english": Order(),
    "verb_final": Order("S O V", "M N D", "N P", "N P", "C that"),
    "verb_initial": Order("V S O"),
    "mirrored": Order("O V S", "M N D", "N P", "N P", "C that"),
    "determiner_last": Order("V O S", "N M D", "N P", "N P", stop=False),
    "determiner_first": Order("S O V", "D M N", "N P", "P N"),
    "case_particles": Order("O S V", "M D N", "N P", "N P", "C that", "N nom", "N acc", stop=False),
    "bare_indefinites": Order("S O V", "N D M", "P N", "N P", indefinite_article=False, stop=False),
}
FRAMES = {
    "unergative": ["agent"],
    "unaccusative": ["theme"],
    "transitive": ["agent", "theme"],
    "passive": ["theme"],
    "by_passive": ["theme", "agent"],
    "dative": ["agent", "theme", "recipient"],
    "double_object": ["agent", "recipient", "theme"],
    "control": ["agent", "xcomp"],
    "saying": ["agent", "ccomp"],
}
VERB_CLASS = {"passive": "transitive", "by_passive": "transitive", "double_object": "dative"}


@dataclass(eq=False)
class Word:
    form: str
    label: str = ""
    kind: str = ""
    definite: bool = False
    edges: list = field(default_factory=list)


class Language:
    def __init__(self, order, seed=0, variable_free=False):
        self.order, self.random, self.variable_free = order, random.Random(seed), variable_free
        self.spellings = {}

    def spell(self, key):
        if key not in self.spellings:
            self.spellings[key] = "".join(self.random.choices("abcdefghijklmnopqrstuvwxyz", k=7))
        return self.spellings[key]

    def arrange(self, template, **parts):
        return [w for part in template.split() for w in parts.get(part, [Word(self.spell(part))])]

    def fresh(self, kind, count):
        """A word of a class that the sentence has not used yet."""
        key = self.random.choice([f"{kind}{n}" for n in range(count) if f"{kind}{n}" not in self.used])
        self.used.add(key)
        return key

    def noun(self, depth=0, common=False, key=None):
        if not (depth or common or key) and self.random.random() < 0.3:
            name = self.spell(self.fresh("name", 12)).title()
            return (head := Word(name, name, "name")), [head]
        form = self.spell(key or self.fresh("noun", 30))
        head, modifier = Word(form, form, "noun", self.random.random() < 0.5), []
        if depth:
            adposition = self.spell(f"adposition{self.random.randrange(3)}")
            child, words = self.noun(depth - 1, common=True)
            head.edges.append((f"nmod . {adposition}", child))
            modifier = self.arrange(self.order.modifier, P=[Word(adposition)], N=words)
        article = [Word(self.spell(head.definite))] if head.definite or self.order.indefinite_article else []
        return head, self.arrange(self.order.noun, D=article, N=[head], M=modifier)

    def verb(self, kind, form="finite", key=None):
        key = key or self.fresh(kind, 10 if kind == "saying" else 4)
        return Word(self.spell((key, form)), self.spell(key), "verb")

    def clause(self, frame=None, embed=0, on_subject=0, on_object=0, verb=None, object_noun=None):
        frame = "saying" if embed else frame or self.random.choice(list(FRAMES)[:-1])
        head = self.verb(VERB_CLASS.get(frame, frame), key=verb)
        subject, words = self.noun(on_subject)
        parts = {"S": self.arrange(self.order.subject, N=words), "V": [head], "O": []}
        head.edges.append((FRAMES[frame][0], subject))
        if "passive" in frame:
            parts["V"] = self.arrange("V was" if self.order.clause.endswith("V") else "was V", V=[head])
        for role in FRAMES[frame][1:]:
            if role == "ccomp":
                child, words = self.clause(None, embed - 1, 0, on_object)
                words = self.arrange(self.order.embedded, C=words)
            elif role == "xcomp":
                child = self.verb("unergative", "infinitive")
                child.edges.append(("agent", subject))
                words = self.arrange(self.order.oblique, P=[Word(self.spell("to"))], N=[child])
            elif role == "theme":
                child, words = self.noun(on_object, key=object_noun)
                words = self.arrange(self.order.object, N=words)
            else:
                child, words = self.noun()
                if frame != "double_object":
                    marker = self.spell("by" if role == "agent" else "to")
                    words = self.arrange(self.order.oblique, P=[Word(marker)], N=words)
            head.edges.append((role, child))
            parts["O"] += words
        return head, self.arrange(self.order.clause, **parts)

    def example(self, category="", **settings):
        self.used = set()
        root, words = self.clause(**settings)
        words += [Word(self.spell("stop"))] * self.order.stop
        target = nested(root) if self.variable_free else logical_form(words)
        return Example(" ".join(word.form for word in words), target, category)

    def train(self, size):
        """Modifiers on objects only, depths up to two, and two words that are each shown once."""
        depths = [0, 0, 0, 1, 1, 2]
        rows = [
            self.example(embed=self.random.choice(depths), on_object=self.random.choice(depths))
            for _ in range(size)
        ]
        noun = self.spell("rare noun")
        rows.append(self.example(frame="transitive", verb="rare verb"))
        return [*rows, Example(noun, noun if self.variable_free else f"LAMBDA a . {noun} ( a )")]

    def gen(self, size):
        cases = {
            "modified_subject": {"on_subject": 1},
            "deep_modifiers": {"frame": "transitive", "on_object": 7},
            "deep_clauses": {"embed": 6},
            "new_frame": {"frame": "by_passive", "verb": "rare verb"},
            "new_role": {"frame": "transitive", "object_noun": "rare noun"},
        }
        return [self.example(name, **settings) for name, settings in cases.items() for _ in range(size)]


def nested(word):
    edges = " , ".join(f"{role} = {nested(child)}" for role, child in word.edges)
    return "* " * word.definite + word.label + (f" ( {edges} )" if edges else "")


def logical_form(words):
    def variable(word):
        return word.label if word.kind == "name" else f"x _ {words.index(word)}"

    definite, terms = [], []
    for word in words:
        if word.kind == "noun":
            (definite if word.definite else terms).append(f"{word.label} ( {variable(word)} )")
        for role, child in sorted(word.edges, key=lambda edge: words.index(edge[1])):
            terms.append(f"{word.label} . {role} ( {variable(word)} , {variable(child)} )")
    return "".join(f"* {term} ; " for term in definite) + " AND ".join(terms)


def write_folder(folder, **splits):
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in splits.items():
        (folder / f"{name}.tsv").write_text("".join(f"{s}\t{t}\t{c or 'ordinary'}\n" for s, t, c, _ in rows))
    return folder
