"""The learning curves, in `metrics.jsonl` and as TensorBoard events."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from compozoo.files import write_text
from compozoo.runs.folder import RunFolder


def read_metrics(path: Path) -> list[dict[str, Any]]:
    """The logged lines, without one that a crash cut short."""
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    return [json.loads(line) for line in text.split("\n") if line.endswith("}")]


class MetricsLog:
    """Appends after `step`. Later lines, from before a crash, are dropped because those steps run again."""

    def __init__(self, folder: RunFolder, step: int) -> None:
        from tensorboardX import SummaryWriter

        self._path = folder.metrics
        kept = [line for line in read_metrics(self._path) if line["step"] <= step]
        write_text(self._path, "".join(json.dumps(line) + "\n" for line in kept))
        # An absolute path, since tensorboardX takes a prefix such as "s3:" for a cloud store.
        self._events = SummaryWriter(str(folder.tensorboard.resolve()), purge_step=step + 1, flush_secs=10)

    def write(self, step: int, values: Mapping[str, float]) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"step": step, **values}) + "\n")
        for name, value in values.items():
            self._events.add_scalar(name, value, step)

    def close(self) -> None:
        self._events.close()
