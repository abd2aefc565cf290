"""What a user should know about the data before waiting for a score on it."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from compozoo.config.data import load_benchmark
from compozoo.config.schema import Config
from compozoo.data_pipelines.examples import Benchmark, Example, fingerprint, normalize
from compozoo.errors import UserError
from compozoo.evaluation.ceiling import ceiling, warn_if_capped
from compozoo.models.featurizer import Featurizer
from compozoo.models.pretrained import hub
from compozoo.runs.folder import RunFolder

logger = logging.getLogger(__name__)


def _warn_if_seen(benchmark: Benchmark, train: Sequence[Example], name: str) -> None:
    seen = {(normalize(row.source), normalize(row.target)) for row in train}
    split = benchmark.headline_split
    if repeated := sum((normalize(row.source), normalize(row.target)) in seen for row in benchmark[split]):
        logger.warning("%d of %d %s rows are also in %s.", repeated, len(benchmark[split]), split, name)


def warn_about_data(config: Config, featurizer: Featurizer, benchmark: Benchmark) -> None:
    split, limit = benchmark.headline_split, config.decode.max_length
    if split == "train":
        logger.warning("%s has only a train split, so the score is on the rows trained on.", benchmark.name)
    elif split != "seen":  # an auxiliary task is scored on a sample of its own train
        _warn_if_seen(benchmark, benchmark["train"], "train")
        for run in (run for run in (config.init_from, config.decode.fallback) if run):
            with suppress(UserError):  # that run's data may be gone
                earlier = None if hub.is_checkpoint(run) else RunFolder(Path(run)).manifest()
                if earlier and earlier.data["train"]["hash"] != fingerprint(benchmark["train"]):
                    _warn_if_seen(benchmark, load_benchmark(earlier.config)["train"], f"the train of {run}")
    if split == "dev" and (others := [name for name in benchmark.splits if name not in ("train", "dev")]):
        logger.warning(
            "With no test or gen split, dev is scored. Score %s with `compozoo eval RUN --split NAME`.",
            " and ".join(others),
        )
    featurizer.check_sources(row.source for row in benchmark[split])
    warn_if_capped(ceiling(featurizer, benchmark[split], limit), split, limit)
