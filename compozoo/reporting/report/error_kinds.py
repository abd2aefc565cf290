"""What kind of mistake a wrong output is, and where it differs from the gold one."""

import re
from collections.abc import Sequence
from enum import StrEnum

from rapidfuzz.distance import Levenshtein

from compozoo.reporting.report.runs import Row


class Kind(StrEnum):
    """An error is of the first kind that fits."""

    NO_OUTPUT = "no output"
    UNSEEN_TOKEN = "unseen token"
    HIT_LIMIT = "hit the limit"
    STOPPED_EARLY = "stopped early"
    RAN_ON = "ran on"
    LEXICAL = "single lexical error"
    STRUCTURE = "wrong structure"


MEANINGS = {
    Kind.NO_OUTPUT: "the model abstained or wrote nothing",
    Kind.UNSEEN_TOKEN: "the source has a word that train lacks, or the model cannot write the gold output",
    Kind.HIT_LIMIT: "decoding was cut at decode.max_length",
    Kind.STOPPED_EARLY: "the output is the start of the gold one",
    Kind.RAN_ON: "the gold output is the start of the model's",
    Kind.LEXICAL: "one word stands for another, in one place or several, and all else is right",
    Kind.STRUCTURE: "any other error",
}
_VARIABLE = re.compile(r"\?\w+|x_?\d*")


def _is_word(tokens: Sequence[str], place: int) -> bool:
    """As against punctuation, a number, a variable, or a role as in `. agent (` and `agent =`."""
    before, token, after = ["", *tokens, ""][place : place + 3]
    is_role = after == "=" or (before == "." and after in ("(", ".") and token != "FILTER")
    return any(map(str.isalpha, token)) and not _VARIABLE.fullmatch(token) and not is_role


def wrong_places(gold: Sequence[str], output: Sequence[str]) -> list[int]:
    return [place for place, pair in enumerate(zip(gold, output, strict=True)) if pair[0] != pair[1]]


def _is_single_lexical(gold: Sequence[str], output: Sequence[str]) -> bool:
    """Kim's (2021) retrieval error. A verb recurs with each of its roles, so it may show several times."""
    if len(gold) != len(output):
        return False
    places = wrong_places(gold, output)
    one_swap = len({(gold[place], output[place]) for place in places}) == 1
    return one_swap and all(_is_word(gold, place) and _is_word(output, place) for place in places)


def error_kind(row: Row, unseen: bool = False) -> Kind:
    gold, output = row.target.split(), (row.prediction or "").split()
    fits = {
        Kind.NO_OUTPUT: not output,
        Kind.UNSEEN_TOKEN: unseen,
        Kind.HIT_LIMIT: row.hit_limit,
        Kind.STOPPED_EARLY: gold[: len(output)] == output,
        Kind.RAN_ON: output[: len(gold)] == gold,
        Kind.LEXICAL: _is_single_lexical(gold, output),
    }
    return next((kind for kind, holds in fits.items() if holds), Kind.STRUCTURE)


def differences(gold: Sequence[str], output: Sequence[str]) -> list[tuple[int, int, int, int]]:
    """The fewest edits, each as a span of gold tokens and the span of output tokens in its place."""
    steps = Levenshtein.opcodes(gold, output)
    return [(s.src_start, s.src_end, s.dest_start, s.dest_end) for s in steps if s.tag != "equal"]
