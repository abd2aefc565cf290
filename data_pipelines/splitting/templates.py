"""The template of a target: its text with the values that are copied from the source masked."""

import re
from collections import Counter
from collections.abc import Sequence

from compozoo.data_pipelines.examples import Example

_WORD = re.compile(r"\w+")
_LITERAL = re.compile(r"""(?<!\w)(?:"[^"]*"|'[^']*'|\d+(?:\.\d+)?)(?!\w)""")
_COPIED_SHARE = 0.95


def templates(examples: Sequence[Example]) -> list[str]:
    """Mask quoted strings, numbers, and each word that its sources nearly always contain as well.

    A word is masked in every row or in none, so equal targets have equal templates.
    """
    targets = [_LITERAL.sub("_", example.target) for example in examples]
    used: Counter[str] = Counter()
    copied: Counter[str] = Counter()
    for example, target in zip(examples, targets, strict=True):
        words = set(_WORD.findall(target.casefold()))
        used.update(words)
        copied.update(words.intersection(_WORD.findall(example.source.casefold())))
    values = {word for word in copied if copied[word] >= _COPIED_SHARE * used[word]}
    masked = (
        _WORD.sub(lambda word: "_" if word[0].casefold() in values else word[0], text) for text in targets
    )
    return [" ".join(text.split()) for text in masked]
