"""The tokenizers for data that names none: `whitespace` where it is spaced out, and else `punctuation`."""

from collections.abc import Sequence

import regex

from compozoo.data_pipelines.tokenizers import Tokenizer
from compozoo.data_pipelines.tokenizers.plain import Whitespace
from compozoo.data_pipelines.tokenizers.punctuation import UNSPACED_LETTER, Punctuation, words_and_marks

_MOST_TEXTS = 2000
# Below this share of the texts, a sign of raw text is an exception, as `st. louis` is in spaced-out GeoQuery.
_TELLING_SHARE = 0.1

# The marks that spaced-out text sets apart. Others may be part of a token, as in `?x0` and `ns:film.actor`.
_SEPARATOR = regex.compile(r"[\p{Ps}\p{Pe},，、]|(?<=\w)[=+*](?=\w)|[\p{Sentence_Terminal};]$")  # noqa: RUF001
_TAG = regex.compile(r"\[\w+\]")
_AFTER_QUOTE = regex.compile(r"""(?<!\S)["'](\w+)""")
_WORD_CHARACTER = regex.compile(r"\w")
_LETTER = regex.compile(UNSPACED_LETTER, regex.V1)
_JOINED_LETTERS = regex.compile(rf"{UNSPACED_LETTER}(?={UNSPACED_LETTER})", regex.V1)
_SPACED_LETTERS = regex.compile(rf"{UNSPACED_LETTER} (?={UNSPACED_LETTER})", regex.V1)


def choose(
    sources: Sequence[str], targets: Sequence[str], has_codecs: bool = False
) -> tuple[Tokenizer, Tokenizer]:
    """A tokenizer for each side, by the distinct texts of train.

    With `has_codecs`, the model reads the targets as structures, and finds the names in them itself.
    """
    source_words = {word for source in sources for word in source.split()}
    sources, targets = (texts[:: len(texts) // _MOST_TEXTS + 1] for texts in (sources, targets))
    # Both sides must cut a Chinese name alike, or it could not be copied.
    split_letters = _is_unsegmented(sources, targets)

    def is_raw(texts: Sequence[str]) -> bool:
        return _has_attached_punctuation(texts) or (split_letters and any(map(_LETTER.search, texts)))

    raw_sources, raw_targets = is_raw(sources), is_raw(targets)
    if has_codecs and not raw_targets:
        # A spaced-out graph may refer to the words of its source by their positions.
        return Whitespace(), Whitespace()
    if raw_sources:
        source_words = set(words_and_marks(" ".join(source_words)))
    raw_targets = raw_targets or _quotes_source_words(targets, source_words)
    punctuation = Punctuation(split_letters=split_letters)
    return punctuation if raw_sources else Whitespace(), punctuation if raw_targets else Whitespace()


def _quotes_source_words(targets: Sequence[str], source_words: set[str]) -> bool:
    """Whether targets hold names as in `f ( "Ana" )`, which could not be copied with their quotes on."""
    quoting = sum(not source_words.isdisjoint(_AFTER_QUOTE.findall(target)) for target in targets)
    return quoting >= _TELLING_SHARE * len(targets)


def _has_attached_punctuation(texts: Sequence[str]) -> bool:
    """Whether brackets, commas and full stops touch a word more than twice as often as they stand apart."""
    attached, apart = [0] * len(texts), 0
    for row, text in enumerate(texts):
        for chunk in text.split():
            marks = 0 if _TAG.fullmatch(chunk) else len(_SEPARATOR.findall(chunk))
            if marks and _WORD_CHARACTER.search(chunk):
                attached[row] += marks
            else:
                apart += marks
    return sum(attached) > 2 * apart and sum(map(bool, attached)) >= _TELLING_SHARE * len(texts)


def _is_unsegmented(*sides: Sequence[str]) -> bool:
    """Whether Chinese, Thai or the like comes in whole sentences, and not already cut into words."""
    if not any(
        sum(bool(_JOINED_LETTERS.search(text)) for text in side) >= _TELLING_SHARE * len(side)
        for side in sides
    ):
        return False
    everything = "\n".join(text for side in sides for text in side)
    joined, spaced = (len(pattern.findall(everything)) for pattern in (_JOINED_LETTERS, _SPACED_LETTERS))
    return spaced < _TELLING_SHARE * (joined + spaced)
