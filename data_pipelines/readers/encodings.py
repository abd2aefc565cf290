"""Telling a file's text encoding from its bytes, and saying so when that takes a guess."""

import codecs
import logging
import re

from compozoo.errors import UserError

logger = logging.getLogger(__name__)

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_OTHER_CODE_PAGES = [
    "cp1250",
    "cp1251",
    "cp1253",
    "cp1254",
    "cp1255",
    "cp1256",
    "cp932",
    "gbk",
    "cp949",
    "cp950",
]
_LETTER = "A-Za-zÀ-ÖØ-öø-ÿŒœŠšŽžŸ"
# What other encodings look like when read as Windows-1252.
_NOT_WESTERN = re.compile(
    r"[À-ÿ]{4}|[^\0-\x7f\xa0]{5}"  # long runs with no plain letter
    r"|(?<![A-Za-z])[À-ÿ]{3}(?![A-Za-z])"  # whole words of them
    rf"|[{_LETTER}][\x80-\x9f¡-¬¯-³µ¶\xb8-¿ƒ†‡‰\u02c6\u02dc\u201a]+[{_LETTER}]"  # a symbol inside a word
    r"|[a-zß-öø-ÿ][À-ÖØ-ÞŒŠŽŸ]"  # a capital after a small letter
)


def detect(content: bytes, name: str, declared: str | None = None) -> str:
    """The codec for a file. A byte-order mark outranks `declared`, which may be meant for its neighbours."""
    if marked := next((codec for mark, codec in _MARKS.items() if content.startswith(mark)), None):
        return marked
    if declared:
        return _checked(declared)
    start = content[:4096]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > 3 * min(even, odd) and max(even, odd) > len(start) / 16:
        return "utf-16-be" if even > odd else "utf-16-le"
    if content.isascii():
        return "utf-8"
    foreign = [(number, line) for number, line in enumerate(content.splitlines(), 1) if not line.isascii()]
    broken = [(number, line) for number, line in foreign if _decode(line, "utf-8") is None]
    if not broken:
        return "utf-8"
    # Text in a code page is valid UTF-8 only by rare chance.
    if len(broken) < 0.8 * len(foreign):
        raise UserError(
            f"{name}, line {broken[0][0]}: this line is not UTF-8, though others are. The file mixes "
            "encodings, or is cut short. Correct the line, or name the encoding with --encoding."
        )
    return _code_page(broken[:2000], name)


def _checked(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except LookupError as error:
        raise UserError(f"Unknown encoding {encoding!r}. Use a name such as utf-8 or cp1251.") from error
    return encoding


def _decode(content: bytes, encoding: str) -> str | None:
    try:
        return content.decode(encoding)
    except UnicodeDecodeError:
        return None


def _code_page(lines: list[tuple[int, bytes]], name: str) -> str:
    number, line = lines[0]
    sample = b"\n".join(line for _, line in lines)
    western = _decode(sample, "cp1252")
    odd = western is None or len(_NOT_WESTERN.findall(western)) > len(lines) // 50
    if encoding := _by_language(sample) if odd else "cp1252":
        logger.warning(
            "%s is not UTF-8, and was read as %s: line %d has %r. If that is wrong, use --encoding.",
            *(name, encoding, number, _excerpt(line, encoding)),
        )
        return encoding
    readings = {_excerpt(line, page): page for page in ["mac_roman", "cp850", *_OTHER_CODE_PAGES, "cp1252"]}
    choices = ", ".join(f"{page} gives {text!r}" for text, page in reversed(readings.items()) if text)
    raise UserError(
        f"{name}, line {number}: the file is not UTF-8, and its encoding is ambiguous. Save it as UTF-8, "
        f"or name the encoding with --encoding: {choices}."
    )


def _by_language(sample: bytes) -> str | None:
    """The code page under which the text clearly looks most like a language, if there is enough text."""
    from charset_normalizer import from_bytes

    words = b" ".join(word for word in re.split(rb"[\s,;\"]+", sample) if not word.isascii())
    if len(set(words.split())) < 8 and len(set(words)) < 40:
        return None
    matches = list(from_bytes(words, cp_isolation=["cp1252", *_OTHER_CODE_PAGES], enable_fallback=False))
    if not matches:
        return None
    best, *others = matches
    clear = all(best.coherence > other.coherence + 0.1 or best.chaos + 0.05 < other.chaos for other in others)
    return best.encoding if clear else None


def _excerpt(line: bytes, encoding: str) -> str:
    """The first word of a line that is not plain ASCII."""
    words = re.split(r"[\s,;\"]+", _decode(line, encoding) or "")
    return next((word[:30] for word in words if not word.isascii()), "")
