"""Training in stages. Each is an ordinary run in `RUN/stages/NAME`, and the next starts from its weights."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from compozoo.config.data import load_benchmark
from compozoo.config.schema import Config
from compozoo.config.stages import stage_configs
from compozoo.evaluation.run import Run
from compozoo.runs.folder import RunFolder
from compozoo.runs.record import read_record

_REPORTED = ("data", "steps", "examples_seen", "split", "exact_match", "seconds", "data_hashes")


class Head(NamedTuple):
    """Where the training after some stages starts, and the seconds that they took, by activity."""

    origin: str | None
    seconds: dict[str, float]


def _folder(folder: RunFolder, name: str) -> Path:
    return folder.path / "stages" / name


def train_stages(config: Config, folder: RunFolder, origin: str | None, train: Callable[..., Run]) -> Head:
    """Train or continue each stage from `origin` on. A finished one is only checked against its recipe."""
    stages, seconds = stage_configs(config), Counter[str]()
    # A mistake in a late stage's data is told before an early stage trains.
    benchmarks = {name: load_benchmark(stage) for name, stage in stages.items()}
    for name, stage in stages.items():
        seconds.update(train(stage, _folder(folder, name), benchmarks[name], origin=origin).result["seconds"])
        origin = str(_folder(folder, name))
    return Head(origin, dict(seconds))


def stage_records(config: Config, folder: RunFolder) -> dict[str, Any]:
    """What the run's record says of its stages, if it has any. A stage's folder may have been deleted."""
    files = {name: RunFolder(_folder(folder, name)).result for name in stage_configs(config)}
    records = {name: read_record(file) for name, file in files.items() if file.exists()}
    summaries = {name: {key: record[key] for key in _REPORTED} for name, record in records.items()}
    return {"stages": summaries} if summaries else {}
