"""CFQ's 4 GB `dataset.json`, streamed once into a small cached file of questions and queries."""

import gzip
import hashlib
import logging
import re
import shutil
import string
import tarfile
import zlib
from pathlib import Path
from typing import IO, Any

from filelock import FileLock

from compozoo.data_pipelines.benchmarks import downloads, layouts
from compozoo.data_pipelines.examples import Example, normalize
from compozoo.data_pipelines.notations import sparql
from compozoo.errors import UserError
from compozoo.files import cache_folder

logger = logging.getLogger(__name__)

CACHE_VERSION = 1
_ARCHIVE = "cfq/cfq.tar.gz"
_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
_SPLIT_FILE = re.compile(r"(?:^|/)(splits/(?:all_divergence_splits/)?\w[\w.]*\.json)$")


def read(index_name: str, key: str) -> list[Example]:
    """The examples that a file such as `splits/mcd2.json` lists under `key`, in its order."""
    unpacked = downloads.local_file("cfq/dataset.json")
    folder = _extract_once(unpacked or downloads.locate(_ARCHIVE), is_archive=not unpacked)
    index_name = f"cfq/{index_name}"
    if downloads.local_file(index_name):
        content = downloads.read_bytes(index_name)
    elif (cached := folder / index_name.removeprefix("cfq/")).is_file():
        content = cached.read_bytes()
    else:
        raise UserError(f"{index_name} is missing. It comes with cfq/dataset.json in the CFQ archive.")
    lines = (folder / "pairs.tsv").read_text(encoding="utf-8").split("\n")[:-1]
    pairs = (line.split("\t") for line in layouts.select(lines, content, key, index_name))
    return [Example(question, query) for question, query in pairs]


def _extract_once(source: Path, is_archive: bool) -> Path:
    status = source.stat()
    identity = hashlib.sha256(f"{source.resolve()} {status.st_size} {status.st_mtime_ns}".encode())
    folder = cache_folder() / "data" / "cfq" / f"v{CACHE_VERSION}-{identity.hexdigest()[:12]}"
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.is_dir():
                logger.info("Reading %s. This takes minutes for the whole corpus, the first time.", source)
                partial = folder.with_suffix(".partial")
                partial.mkdir(exist_ok=True)
                try:
                    _extract(source, is_archive, partial)
                    partial.rename(folder)
                finally:
                    shutil.rmtree(partial, ignore_errors=True)
    except (OSError, EOFError, zlib.error, tarfile.TarError) as error:
        raise UserError(f"Cannot extract {source} into {folder}: {error}.") from error
    return folder


def _extract(source: Path, is_archive: bool, folder: Path) -> None:
    opener: Any = gzip.open if source.suffix == ".gz" else open
    with opener(source, "rb") as file:
        if not is_archive:
            _write_pairs(file, source, folder)
            return
        downloads.warn_if_changed(_ARCHIVE, source, source.read_bytes())
        with tarfile.open(fileobj=file, mode="r|", bufsize=1 << 16) as archive:
            for member in archive:
                content = archive.extractfile(member) if member.isfile() else None
                if content and Path(member.name).name == "dataset.json":
                    _write_pairs(content, source, folder)
                elif content and (match := _SPLIT_FILE.search(member.name)):
                    (folder / match[1]).parent.mkdir(parents=True, exist_ok=True)
                    with (folder / match[1]).open("wb") as copy:
                        shutil.copyfileobj(content, copy)
    if not (folder / "pairs.tsv").exists():
        raise UserError(f"{source} has no dataset.json.")


def _write_pairs(dataset: IO[bytes], source: Path, folder: Path) -> None:
    import ijson

    with (folder / "pairs.tsv").open("w", encoding="utf-8", newline="\n") as pairs:
        try:
            for record in ijson.items(dataset, "item", use_float=True):
                question = normalize(_PUNCTUATION.sub(r" \g<0> ", record["questionPatternModEntities"]))
                pairs.write(f"{question}\t{sparql.tokenize(record['sparqlPatternModEntities'])}\n")
        except (ijson.JSONError, KeyError, TypeError) as error:
            cause = f"a record has no {error}" if isinstance(error, KeyError) else str(error).splitlines()[0]
            raise UserError(f"{source} is damaged, or is not CFQ's corpus: {cause}.") from error
