"""From a recipe to a finished run folder."""

import logging
import os
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from compozoo.config.data import load_benchmark, training_data
from compozoo.config.resolve import changed, load_config
from compozoo.config.schema import Config
from compozoo.config.stages import stage_configs
from compozoo.data_pipelines.batching import BatchSpec
from compozoo.data_pipelines.examples import Benchmark, fingerprint
from compozoo.devices import memory
from compozoo.devices.mesh import Devices
from compozoo.errors import TrainingError
from compozoo.evaluation.run import Run, load
from compozoo.files import folder_name
from compozoo.messages import show_messages
from compozoo.models.pretrained import hub
from compozoo.runs.checkpoints import Checkpoints
from compozoo.runs.folder import Manifest, RunFolder
from compozoo.training import start
from compozoo.training.data_warnings import warn_about_data
from compozoo.training.loop import Loop, Stopwatch
from compozoo.training.monitor import Monitor
from compozoo.training.result import conclude
from compozoo.training.stages import train_stages

logger = logging.getLogger(__name__)
_CPU_MICROBATCH_TOKENS = 1600


def train(
    recipe: str | Path,
    data: str | Path | None = None,
    *,
    seed: int | None = None,
    steps: int | None = None,
    init_from: str | Path | None = None,
    out: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    quiet: bool = False,
) -> Run:
    """Train `recipe`, or continue it if `out` already holds part of the same run, and score the result.

    Args:
        recipe: A name such as `cgps/scan`, or a YAML file.
        data: A SPEC to use instead of the recipe's.
        init_from: A run, or a pretrained model as `hf:NAME`, whose weights to start from.
        out: The run folder. By default, `runs/RECIPE/DATA/seed-N`.
        overrides: Other settings, such as `{"optimizer.learning_rate": 0.01}`.
        quiet: Show warnings only.
    """
    show_messages(logging.WARNING if quiet else logging.INFO)
    config = load_config(
        recipe, with_flags(overrides or {}, data=data, seed=seed, steps=steps, init_from=init_from)
    )
    return train_config(config, Path(out).expanduser() if out is not None else default_folder(config))


def with_flags(
    overrides: Mapping[str, Any],
    *,
    data: str | Path | None,
    seed: int | None,
    steps: int | None,
    init_from: str | Path | None,
) -> dict[str, Any]:
    """`overrides` with the settings that have flags of their own."""
    flags = {"data.name": data, "seed": seed, "train.steps": steps, "init_from": init_from}
    return {**overrides, **{key: str(value) for key, value in flags.items() if value is not None}}


def default_folder(config: Config) -> Path:
    data = Path(config.data.name).resolve().name if os.path.lexists(config.data.name) else config.data.name
    return Path("runs", folder_name(config.recipe), folder_name(data), f"seed-{config.seed}")


def batch_spec(config: Config, devices: Devices) -> BatchSpec:
    t = config.train
    rows = devices.row_multiple(t.batch_size)
    # A CPU is fastest on what fits its cache, and an accelerator on all that it can get.
    tokens = _CPU_MICROBATCH_TOKENS if devices.kind == "cpu" else None
    return BatchSpec(
        t.batch_size, config.seed, t.sampling, t.buckets, t.microbatches, rows, devices.shard, tokens
    )


def train_config(
    config: Config, out: Path, benchmark: Benchmark | None = None, origin: str | None = None
) -> Run:
    """`train`, for a resolved config and perhaps data already loaded. Every host of a job calls it.

    `origin` is where the weights of `init_from` now are, if that names a stage.
    """
    stopwatch, folder = Stopwatch(), RunFolder(out)
    devices = Devices.open(config.devices)
    if not devices.writes:
        logging.getLogger("compozoo").setLevel(logging.ERROR)
    batch_spec(config, devices)
    stage_configs(config)
    benchmark = benchmark or load_benchmark(config)
    monitor = Monitor(config.train, benchmark)
    manifest = _manifest(config, benchmark)
    if config.init_from and not origin and not hub.is_checkpoint(config.init_from) and not out.exists():
        RunFolder(Path(config.init_from).expanduser()).manifest()  # a wrong name leaves no folder behind
    with ExitStack() as cleanup:
        devices.write_once(lambda: cleanup.callback(folder.lock().release))
        devices.write_once(lambda: folder.declare(manifest))
        if folder.result.exists():
            logger.info("%s has already finished.", out)
            return _open(folder, config)
        try:
            with memory.explained(memory.TRAINING_ADVICE):
                steps = _fit(manifest.config, benchmark, folder, devices, monitor, stopwatch, origin)
            return conclude(_open(folder, config), manifest, benchmark, steps, stopwatch)
        except TrainingError as error:
            if devices.writes:
                with suppress(OSError):  # a full disk may be the very failure
                    folder.mark_failed(str(error))
            raise


def _open(folder: RunFolder, config: Config) -> Run:
    return load(folder.path, overrides={"devices": config.devices.model_dump()})


def _manifest(config: Config, benchmark: Benchmark) -> Manifest:
    """Paths become absolute, so that the run can be continued and scored from any folder."""
    settled: dict[str, Any] = {"data.name": benchmark.name}
    if config.init_from is not None:
        settled["init_from"] = hub.settled(config.init_from)
    if config.decode.fallback:
        load(config.decode.fallback)  # so that a wrong name is an error before training, not after it
        settled["decode.fallback"] = hub.settled(config.decode.fallback)
    splits = dict.fromkeys(["train", *(["dev"] if "dev" in benchmark else []), benchmark.headline_split])
    data = {name: {"rows": len(benchmark[name]), "hash": fingerprint(benchmark[name])} for name in splits}
    return Manifest(changed(config, settled), data)


def _fit(
    config: Config,
    benchmark: Benchmark,
    folder: RunFolder,
    devices: Devices,
    monitor: Monitor,
    stopwatch: Stopwatch,
    origin: str | None,
) -> int:
    """Train from wherever the folder has got to, and return the last step."""
    resuming, origin = bool(Checkpoints(folder.checkpoints).steps()), origin or config.init_from
    stage_seconds: dict[str, float] = {}
    if config.stages and not resuming:
        origin, stage_seconds = train_stages(config, folder, origin, train_config)
        stopwatch.started = Stopwatch().started  # the stages have kept their own time
    data = training_data(config, benchmark)
    logger.info(
        "%s on %s (%s training rows), seed %d",
        config.recipe,
        benchmark.name,
        f"{len(data.examples):,}",
        config.seed,
    )
    logger.info("devices: %s; global batch %d; %s", devices, config.train.batch_size, config.train.precision)
    if resuming:
        trainer, state, progress = start.resumed(config, folder, devices)
    else:
        trainer, state, progress = start.fresh(config.model_copy(update={"init_from": origin}), data, devices)
        progress.seconds = stage_seconds
        devices.write_once(lambda: trainer.blueprint.featurizer.save(folder.featurizer))
    logger.info("%s parameters; saving to %s", f"{trainer.blueprint.parameter_count:,}", folder.path)
    featurizer, stopwatch.earlier = trainer.blueprint.featurizer, progress.seconds
    warn_about_data(config, featurizer, benchmark)
    source = featurizer.batches(featurizer.training_rows(data), batch_spec(config, devices))
    Loop(trainer, state, progress, folder, monitor, stopwatch).run(source)
    return progress.step
