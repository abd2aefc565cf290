"""From a file to its lines, whatever its compression, encoding and line ends."""

import bz2
import gzip
import io
import lzma
import sys
import unicodedata
import zlib
from pathlib import Path
from typing import IO, Any

from compozoo.data_pipelines.examples import normalize
from compozoo.data_pipelines.readers import encodings
from compozoo.errors import UserError

MAX_LINE = 1_000_000
"""Characters in a line of a table, or in one text of a JSON file."""
MAX_BYTES = 4 << 30

COMPRESSED = (".gz", ".bz2", ".xz")
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive. Save the sheet as CSV, or unpack the archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"PAR1\x15": "a Parquet file. Convert it to JSON Lines or TSV",
    b"{\\rtf": "rich text. Save it as plain text",
    b"version https://git-lfs": "a Git LFS pointer. Fetch the file with `git lfs pull`",
    b"<!DOCTYPE html": "a web page. Download the raw file",
}


def suffix(path: Path) -> str:
    """The suffix that tells a file's layout: `.tsv` for `Train.TSV.gz`."""
    return Path(plain_name(path)).suffix.lower()


def plain_name(path: Path) -> str:
    return path.stem if path.suffix.lower() in COMPRESSED else path.name


def clean(text: str) -> str:
    """A text under the one whitespace rule, with its accents composed as most keyboards type them."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
    # Most texts are clean already. The space is the only whitespace that counts as printable.
    if text.isprintable() and "  " not in text:
        return text.strip()
    return normalize(text)


def too_long(name: object, number: int) -> UserError:
    return UserError(f"{name}, line {number}: longer than the limit of {MAX_LINE:,} characters.")


def read_lines(path: Path, encoding: str | None = None, *, long_lines: bool = False) -> list[str]:
    """Every line, blank ones included, without its line end. The path `-` is standard input."""
    content = _read_bytes(path, long_lines)
    for start, kind in _NOT_TEXT.items():
        if content.startswith(start):
            raise UserError(f"{path} is {kind}.")
    encoding = encodings.detect(content, str(path), encoding)
    # Windows doubles the CR when a program writes CRLF in text mode.
    content = content.replace(b"\r\r\n", b"\n")
    try:
        # Joining files leaves byte-order marks at the starts of lines.
        lines = [line.strip("\n\ufeff") for line in io.TextIOWrapper(io.BytesIO(content), encoding)]
    except UnicodeError as error:
        number = content.decode(encoding, "replace").partition("\ufffd")[0].count("\n") + 1
        raise UserError(
            f"{path}, line {number}: not valid {encoding}. Name the right encoding with --encoding."
        ) from error
    if lines and lines[-1] == "\x1a":  # The end-of-file mark of DOS's `copy`.
        lines.pop()
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE and not long_lines:
            raise too_long(path, number)
        if "\0" in line:
            raise UserError(
                f"{path}, line {number}: a NUL character. The file is not text, or needs --encoding."
            )
    return lines


def _read_bytes(path: Path, long_lines: bool) -> bytes:
    try:
        if str(path) == "-":
            return _read_bounded(sys.stdin.buffer, path, long_lines)
        with path.open("rb") as file:
            start = file.peek(8)
            opener = next((opener for magic, opener in _OPENERS.items() if start.startswith(magic)), None)
            return _read_bounded(opener(file) if opener else file, path, long_lines)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise UserError(f"Cannot read {path}: {cause}.") from error


def _read_bounded(file: IO[bytes], path: Path, long_lines: bool) -> bytes:
    """Stop at an endless line or file before it fills the memory."""
    content = io.BytesIO()
    size = 4 * (MAX_LINE + 2)  # A character takes at most four bytes.
    while chunk := file.read(size):
        if len(chunk) == size and not (long_lines or b"\n" in chunk or b"\r" in chunk):
            raise too_long(path, content.getvalue().count(b"\n") + 1)
        content.write(chunk)
        if content.tell() > MAX_BYTES:
            raise UserError(f"{path} holds more than the limit of {MAX_BYTES >> 30} GiB of text.")
    return content.getvalue()
