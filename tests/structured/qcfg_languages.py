"""Small invented languages, each an unambiguous typed grammar, with a test set that training never shows.

A line is `category: source => target`. In the source, a capital letter is a category; in the target, a
digit is the translation of that category's phrase, counted from the left. A line with no `=>` passes
its one phrase on. A line that starts with `!` is a word that training shows only alone.
"""

import random

from compozoo.data_pipelines.examples import Example

LANGUAGES = {
    "prefix": """
        S: C; S: both C C => 1 2; S: swap C C => 2 1
        C: V; C: double V => 1 1; C: quad V => 1 1 1 1
        V: W; V: facing D W => 1 2; V: circling D W => 2 1 2 1 2 1
        W: mi => A; W: po => B; W: ku => C; !W: ze => E; D: up => U; D: down => N
    """,
    "postfix": """
        S: W; S: S S join => 1 2; S: S S flip => 2 1; S: S echo => 1 MARK 1
        W: mi => A; W: po => B; W: ku => C; W: ra => D; !W: ze => E
    """,
    "circumfix": """
        S: P; S: P then S => 1 2
        P: W; P: open S shut => 1 1; P: begin S with S end => 2 1 2
        W: mi => A; W: po => B; W: ku => C; W: ra => D; !W: ze => E
    """,
    "precedence": """
        S: T; S: S plus T => add ( 1 , 2 ); S: S minus T => sub ( 1 , 2 )
        T: F; T: T times F => mul ( 1 , 2 )
        F: W; F: neg F => negate ( 1 ); F: bra S ket => group ( 1 )
        W: one => I; W: two => II; W: three => III; W: four => IV; !W: five => V
    """,
    "phrases_and_synonyms": """
        S: C; S: C before C => 1 THEN 2; S: C ere C => 1 THEN 2; S: C following C => 2 THEN 1
        C: V; C: V two times => 1 1; C: V doubly => 1 1; C: thrice V => 1 1 1
        V: W; V: W slowly => WAIT 1 WAIT
        W: mi => PUSH A; W: mimi => PUSH A; W: po => PUSH B POP; W: ku => A B; W: big ra => D
        !W: ze => PUSH E E
    """,
    "markers": """
        S: C; S: C or C => 1 OR 2
        C: V; C: V and V => AND 1 2
        V: W; V: not W => NOT 1; V: W maybe => 1 IF 1
        W: mi => A; W: po => B; W: ku => C; W: ra => D; !W: ze => E
    """,
    "never_apart": """
        S: C lo C => 1 2; S: C hi C => 2 1
        C: W bi => 1 1; C: W tri => 1 1 1; C: W mo => 1 STOP
        W: mi => A; W: po => B; W: ku => C; W: ra => D; W: ze => E
    """,
    "verb_final": """
        S: K dot => 1
        K: N ga I => 2 ( subject = 1 ); K: N ga N wo V => 3 ( subject = 1 , object = 2 )
        K: N ga K to B => 3 ( subject = 1 , clause = 2 )
        N: W; N: N no W => own ( 1 , 2 )
        W: inu => dog; W: neko => cat; W: tori => bird; W: uma => horse; W: kuma => bear; !W: saru => ape
        I: neru => sleep; I: naku => cry; I: tobu => fly
        V: miru => see; V: ou => chase; V: kamu => bite; B: iu => say; B: omou => think
    """,
}


def _expand(rules, category, rng, depth):
    source, target = rng.choice(rules[category])
    if depth > 12:
        raise RecursionError
    parts = [_expand(rules, word, rng, depth + 1) if word.isupper() else (word, None) for word in source]
    phrases = [translation for _, translation in parts if translation]
    return (
        " ".join(text for text, _ in parts),
        " ".join(phrases[int(token) - 1] if token.isdigit() else token for token in target),
    )


def invent(name, size=600, seed=0, test_size=300):
    """Train, and a test set of sentences that are longer, have the word seen only alone, or are just new."""
    rules, alone = {}, []
    for line in filter(str.strip, LANGUAGES[name].replace("\n", ";").split(";")):
        category, _, rule = line.strip().partition(": ")
        source, _, target = rule.partition(" => ")
        rules.setdefault(category[-1], []).append((source.split(), (target or "1").split()))
        alone += [Example(source, target)] * category.startswith("!")
    rng, sentences = random.Random(seed), {}
    for _ in range(20 * size):
        try:
            source, target = _expand(rules, "S", rng, 0)
        except RecursionError:
            continue
        assert sentences.setdefault(source, target) == target, f"{source} is ambiguous"
    rows = [Example(*pair) for pair in sentences.items() if len(pair[0].split()) <= 24]
    new_words = {row.source for row in alone}
    known = [
        row for row in rows if new_words.isdisjoint(row.source.split()) and len(row.source.split()) <= 12
    ]
    train = known[: min(size, len(known) // 2)] + alone
    test = sorted(set(rows) - set(train))
    return train, rng.sample(test, min(test_size, len(test)))


def renamed(rows, seed=0):
    """Every token of both sides replaced by a random one. Equal tokens stay equal."""
    tokens = sorted({token for row in rows for token in f"{row.source} {row.target}".split()})
    names = dict(
        zip(tokens, map("w{}".format, random.Random(seed).sample(range(10**6), len(tokens))), strict=True)
    )
    return [Example(*(" ".join(map(names.get, side.split())) for side in row[:2])) for row in rows]


def random_language(seed):
    """Three levels of operators, with random word orders, templates and markers."""
    rng = random.Random(seed)
    names = (f"op{number}" for number in range(100))
    lines = [
        "W: mi => A",
        "W: po => B",
        "W: ku => C",
        "W: ra => D F",
        "!W: ze => E",
        "D: up => U",
        "D: down => N",
    ]
    for level, lower, others in (("V", "W", "D"), ("C", "V", ""), ("S", "C", "C")):
        lines.append(f"{level}: {lower}")
        for _ in range(2):
            source = rng.sample([lower, *others], 1 + len(others))
            target = [str(slot + 1) for slot in range(len(source))]
            target += rng.choices([*target, f"M{len(lines)}"], k=rng.randint(len(target) == 1, 2))
            for _ in range(rng.choice([1, 1, 1, 2])):
                source.insert(rng.randint(0, len(source)), next(names))
            lines.append(f"{level}: {' '.join(source)} => {' '.join(rng.sample(target, len(target)))}")
    return "; ".join(lines)


LANGUAGES |= {f"random{seed}": random_language(seed) for seed in range(4)}
