"""The layout of a run folder, its manifest and its lock."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from filelock import FileLock, Timeout

from compozoo.config.resolve import differences, validate
from compozoo.config.schema import Config
from compozoo.errors import UserError
from compozoo.files import read_document, write_document, write_text

FORMAT_VERSION = 1


class Manifest(NamedTuple):
    """What a run is: its config, and the rows and hash of each split that it reads."""

    config: Config
    data: Mapping[str, Mapping[str, Any]]

    def changes_from(self, saved: "Manifest") -> list[str]:
        """What differs, one line each. The same data under another name is no change."""
        settings = differences(saved.config, self.config)
        if self.data == saved.data:
            settings.pop("data.name", None)
        lines = [f"{key}: {old!r} -> {new!r}" for key, (old, new) in settings.items()]
        for split in {**saved.data, **self.data}:
            old, new = (
                "{rows:,} rows, hash {hash}".format(**side[split]) if split in side else "absent"
                for side in (saved.data, self.data)
            )
            if old != new:
                lines.append(f"the data's {split} split: {old} -> {new}")
        return lines


def as_yaml(config: Config) -> str:
    return yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def manifest_file(self) -> Path:
        return self.path / "run.json"

    @property
    def featurizer(self) -> Path:
        return self.path / "featurizer"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.jsonl"

    @property
    def tensorboard(self) -> Path:
        return self.path / "tensorboard"

    @property
    def predictions(self) -> Path:
        return self.path / "predictions"

    @property
    def result(self) -> Path:
        return self.path / "result.json"

    @property
    def failure(self) -> Path:
        return self.path / "failure.json"

    def manifest(self) -> Manifest:
        if not self.path.is_dir():
            raise UserError(f"There is no run folder at {self.path}.")
        if not self.manifest_file.exists():
            inner = next(iter(sorted(self.path.glob("*/run.json"))), None)
            reason = "has no run.json" if any(self.path.iterdir()) else "is empty"
            hint = f" Did you mean {inner.parent}?" if inner else ""
            raise UserError(f"{self.path} is not a run: the folder {reason}.{hint}")
        saved = read_document(self.manifest_file, FORMAT_VERSION)
        if not isinstance(saved.get("config"), dict) or not isinstance(saved.get("data"), dict):
            raise UserError(f"{self.manifest_file} is damaged: it lacks the config or the data's hashes.")
        return Manifest(validate(saved["config"]), saved["data"])

    def lock(self) -> FileLock:
        """Create the folder and take it for this process. The system frees the lock if the process dies."""
        if self.path.is_dir() and not self.manifest_file.exists():
            foreign = sorted(entry.name for entry in self.path.iterdir() if not entry.name.startswith("."))
            if foreign:
                raise UserError(
                    f"{self.path} holds other files, such as {foreign[0]}. Choose a new folder with --out."
                )
        lock = FileLock(self.path / ".lock")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire(blocking=False)
        except Timeout as error:
            raise UserError(
                f"Another process is already training in {self.path}. Wait for it, or choose another --out."
            ) from error
        except OSError as error:
            raise UserError(f"Cannot use {self.path} as a run folder: {error.strerror}.") from error
        return lock

    def declare(self, manifest: Manifest) -> None:
        """Say what the run is. If it has saved anything, that must agree with what it was."""
        if any(self.checkpoints.glob("*[0-9]")) or self.result.exists():
            changes = manifest.changes_from(self.manifest())
            if changes:
                raise UserError(
                    f"Cannot resume {self.path}, because the config or data changed:\n  "
                    + "\n  ".join(changes)
                    + "\nStart a new run with --out. To go on from these weights, add --init-from."
                )
        content = {"config": manifest.config.model_dump(mode="json"), "data": manifest.data}
        write_document(self.manifest_file, FORMAT_VERSION, content)
        write_text(self.path / "config.yaml", as_yaml(manifest.config))
        self.failure.unlink(missing_ok=True)

    def mark_failed(self, reason: str) -> None:
        write_document(self.failure, FORMAT_VERSION, {"error": reason})
