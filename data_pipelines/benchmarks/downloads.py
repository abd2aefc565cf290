"""Finding a benchmark file: in `COMPOZOO_DATA`, else in the cache, else at its pinned source."""

import gzip
import logging
import os
import zlib
from pathlib import Path
from typing import Any
from urllib.parse import quote

from compozoo.data_pipelines.benchmarks import sources
from compozoo.errors import UserError
from compozoo.files import cache_folder

logger = logging.getLogger(__name__)


def local_file(name: str) -> Path | None:
    """The user's own copy of a file, plain or gzipped."""
    if not (setting := os.environ.get("COMPOZOO_DATA")):
        return None
    root = Path(setting).expanduser()
    if not root.is_dir():
        raise UserError(f"COMPOZOO_DATA is set to {root}, which is not a folder.")
    return next((path for path in (root / name, root / f"{name}.gz") if path.is_file()), None)


def locate(name: str) -> Path:
    """The path of a file, downloaded if need be."""
    return local_file(name) or _download(name)


def read_bytes(name: str) -> bytes:
    """A file's uncompressed content. A local copy that is not the published file gets a warning."""
    path = locate(name)
    try:
        content = path.read_bytes()
        content = gzip.decompress(content) if path.suffix == ".gz" else content
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"Cannot read {path}: {error}.") from error
    warn_if_changed(name, path, content)
    return content


def warn_if_changed(name: str, path: Path, content: bytes) -> None:
    checksum = sources.checksums().get(name)
    if checksum is None or checksum.of(content) == checksum.value:
        return
    # Git on Windows changes line ends at checkout, which changes no example.
    if checksum.of(content.replace(b"\r\n", b"\n")) != checksum.value:
        logger.warning("%s is not the published file, so scores on it are not comparable.", path)


def read_lines(name: str) -> list[str]:
    """The lines of a file, which is UTF-8."""
    try:
        return read_bytes(name).decode("utf-8-sig").rstrip("\r\n").splitlines()
    except UnicodeDecodeError as error:
        raise UserError(f"{locate(name)} is not UTF-8 text, as the published file is.") from error


def _download(name: str) -> Path:
    import pooch
    from filelock import FileLock

    mirror = os.environ.get("COMPOZOO_MIRROR")
    url = f"{mirror.rstrip('/')}/{quote(name)}" if mirror else sources.address(name)
    checksum = sources.checksums().get(name)
    path = cache_folder() / "data" / name
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            pooch.retrieve(
                url,
                known_hash=f"sha256:{checksum.value}" if checksum and checksum.kind == "sha256" else None,
                fname=path.name,
                path=path.parent,
                downloader=lambda url, partial, _: _fetch(name, url, Path(partial)),
            )
    except (OSError, ValueError) as error:
        raise UserError(
            f"Cannot download {name} from {url}: {_cause(error)}. Nothing was kept. To use a copy of your "
            f"own, set COMPOZOO_DATA to a folder that holds it as {name}."
        ) from error
    return path


def _fetch(name: str, url: str, partial: Path) -> None:
    """Download to a temporary file. Pooch checks a SHA-256 afterwards; any other check is made here."""
    import pooch

    logger.info("Downloading %s", url)
    bar = _ProgressBar(name)
    try:
        pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 16, timeout=30)(url, str(partial), None)
    finally:
        bar.close()
    checksum = sources.checksums().get(name)
    if checksum and checksum.kind == "sha256":
        return
    content = partial.read_bytes()
    if not content.strip() or content.lstrip().startswith(b"<"):
        raise ValueError("the server sent a web page or an empty file")
    if checksum and checksum.of(content) != checksum.value:
        raise ValueError(f"it is not the published file ({checksum.kind} should be {checksum.value})")
    if not checksum or checksum.kind == "lines":
        logger.warning("No hash of %s is on record, so it is pinned by its commit alone.", name)


def _cause(error: Exception) -> str:
    import requests

    if "hash of downloaded file" in str(error):
        return "what arrived does not have the published file's SHA-256 hash"
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the transfer was cut off"
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "the server cannot be reached"
    return str(error)


class _ProgressBar:
    """A Rich progress bar behind the interface that Pooch drives. It shows only on a terminal."""

    def __init__(self, name: str) -> None:
        from rich import progress
        from rich.console import Console

        console = Console(stderr=True)
        columns: Any = [progress.BarColumn(), progress.DownloadColumn(), progress.TimeRemainingColumn()]
        self.total = 0
        self._bar = progress.Progress(
            "{task.description}", *columns, console=console, transient=True, disable=not console.is_terminal
        )
        self._task = self._bar.add_task(name)
        self._bar.start()

    def update(self, size: int) -> None:
        self._bar.update(self._task, advance=size, total=self.total or None)

    def reset(self) -> None:
        self._bar.reset(self._task)

    def close(self) -> None:
        self._bar.live.stop()
