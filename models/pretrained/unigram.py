"""Making the `tokenizer.json` of a Unigram tokenizer, from a SentencePiece model or from a list of words."""

import base64
import string
import struct
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from compozoo.errors import UserError

SPACE = "\u2581"
"""Opens the first piece of each word."""
WORD_SCORE, CHARACTER_SCORE = -1.0, -20.0
_SPECIALS = ("<pad>", "</s>", "<unk>")
_SENTINELS = 100


def _document(
    vocabulary: Sequence[tuple[str, float]], specials: Iterable[int], normalizer: Any = None
) -> dict[str, Any]:
    metaspace = {"type": "Metaspace", "replacement": SPACE, "prepend_scheme": "always", "split": True}
    text, end = {"Sequence": {"id": "A", "type_id": 0}}, {"SpecialToken": {"id": "</s>", "type_id": 0}}
    return {
        "version": "1.0",
        "added_tokens": [added_token(index, vocabulary[index][0], special=True) for index in specials],
        "normalizer": normalizer,
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, metaspace]},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [text, end],
            "pair": [text, end, {"Sequence": {"id": "B", "type_id": 0}}, end],
            "special_tokens": {"</s>": {"id": "</s>", "ids": [1], "tokens": ["</s>"]}},
        },
        "decoder": metaspace,
        "model": {"type": "Unigram", "unk_id": 2, "vocab": [list(entry) for entry in vocabulary]},
    }


def added_token(index: int, content: str, *, special: bool) -> dict[str, Any]:
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {"id": index, "content": content, "special": special, **flags}


def from_words(words: Iterable[str]) -> dict[str, Any]:
    """Each of `words` is one piece, and any other is spelled out in ASCII characters."""
    characters = SPACE + string.digits + string.ascii_letters + string.punctuation
    vocabulary = [
        *((special, 0.0) for special in _SPECIALS),
        *((character, CHARACTER_SCORE) for character in characters),
        *((SPACE + word, WORD_SCORE) for word in words),
    ]
    return _document(vocabulary, range(len(_SPECIALS)))


def _fields(message: bytes) -> dict[int, list[Any]]:
    """The fields of a protocol buffer by number, which needs no schema."""
    from google.protobuf import empty_pb2, unknown_fields

    found: dict[int, list[Any]] = {}
    for field in unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message)):
        found.setdefault(field.field_number, []).append(field.data)
    return found


def from_sentencepiece(path: Path, rows: int) -> dict[str, Any]:
    """Read T5's `spiece.model`, and add the sentinels if a table of `rows` has room for them."""
    from google.protobuf.message import DecodeError

    try:
        # In a ModelProto, field 1 is a piece (1 text, 2 score) and field 3 the normalizer (2 its table).
        model = _fields(path.read_bytes())
        entries = [_fields(entry) for entry in model[1]]
        vocabulary = [
            (entry[1][0].decode(), struct.unpack("f", struct.pack("I", entry.get(2, [0])[0]))[0])
            for entry in entries
        ]
        table = _fields(model[3][0]).get(2, [b""])[0]
    except (DecodeError, KeyError, OSError, TypeError, ValueError, struct.error) as error:
        raise UserError(f"{path} is cut off or is not a SentencePiece model.") from error
    if tuple(piece for piece, _ in vocabulary[:3]) != _SPECIALS:
        raise UserError(f"{path} is not a vocabulary of T5: it must begin with {', '.join(_SPECIALS)}.")
    first = len(vocabulary)
    if first + _SENTINELS <= rows:
        vocabulary += [(f"<extra_id_{number}>", 0.0) for number in reversed(range(_SENTINELS))]
    normalizer = {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(table).decode()}
    return _document(vocabulary, [0, 1, 2, *range(first, len(vocabulary))], normalizer if table else None)
