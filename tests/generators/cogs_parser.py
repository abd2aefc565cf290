"""From a COGS sentence to a derivation in the generator's grammar. It never sees the sentence's target."""

from compozoo.data_pipelines.generators.cogs_lexicon import PREPOSITIONS
from compozoo.data_pipelines.generators.cogs_semantics import FRAMES
from compozoo.data_pipelines.generators.sampling import rule


def parse(sentence, lemmas, unaccusatives):
    words = sentence.split()[:-1]
    if words[0] in ("A", "The"):
        words[0] = words[0].lower()

    def noun_phrase(i):
        if words[i][0].isupper():
            return rule("NP -> <Name>", rule(f"Name -> {words[i]}")), i + 1
        if words[i] not in ("a", "the"):
            return None
        head = rule(f"Det -> {words[i]}"), rule(f"N -> {words[i + 1]}")
        if i + 2 == len(words) or words[i + 2] not in PREPOSITIONS:
            return rule("NP -> <Det> <N>", *head), i + 2
        inner, end = noun_phrase(i + 3)
        return rule("NP -> <Det> <N> <P> <NP>", *head, rule(f"P -> {words[i + 2]}"), inner), end

    def match(symbol, i):
        if symbol in ("<V>", "<xcomp>"):
            return words[i] in lemmas and (rule(f"V:{lemmas[words[i]]} -> {words[i]}"), i + 1)
        if symbol == "<ccomp>":
            return clause(i), len(words)
        return noun_phrase(i) if symbol[0] == "<" else words[i] == symbol and (None, i + 1)

    def clause(start):
        for name, frame in FRAMES.items():
            children, i = [], start
            for symbol in frame.split():
                if i == len(words) or not (found := match(symbol, i)):
                    break
                child, i = found
                children += [child] if child else []
            else:
                if i == len(words) and not (name == "unergative" and lemmas[words[-1]] in unaccusatives):
                    return rule(f"S -> {frame}", *children)
        raise ValueError(f"no frame fits {sentence}")

    return clause(0)
