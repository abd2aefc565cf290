"""A saved run, loaded to predict and to be scored."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from compozoo.config.data import load_benchmark
from compozoo.config.recipes import flatten
from compozoo.config.resolve import changed
from compozoo.config.schema import Config, DataConfig, DeviceConfig
from compozoo.data_pipelines.examples import Benchmark, fingerprint
from compozoo.data_pipelines.readers.support import Support, read_support
from compozoo.devices.mesh import Devices
from compozoo.errors import UserError, unknown
from compozoo.evaluation.ceiling import warn_if_capped
from compozoo.evaluation.evaluation import Evaluation, describe_unseen, evaluate
from compozoo.evaluation.predictor import Predictor
from compozoo.evaluation.pretrained import open_checkpoint
from compozoo.models.featurizer import Prediction
from compozoo.models.pretrained import hub
from compozoo.models.pretrained.exporting import export
from compozoo.models.registry import model_type
from compozoo.models.weights import Blueprint, Weights
from compozoo.runs.checkpoints import Checkpoints
from compozoo.runs.folder import RunFolder
from compozoo.runs.record import read_record

logger = logging.getLogger(__name__)
_ADJUSTABLE = ("decode.", "devices.", "data.", "train.precision")


@dataclass(frozen=True, repr=False, eq=False)
class Run:
    """What `compozoo.train` and `compozoo.load` return."""

    path: Path
    config: Config
    step: int
    blueprint: Blueprint
    weights: Weights
    devices: Devices

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r}, step={self.step})"

    @property
    def result(self) -> dict[str, Any]:
        """The record in `result.json`."""
        file = RunFolder(self.path).result
        if not file.exists():
            raise UserError(f"{self.path} has no result, because its training has not finished.")
        return read_record(file)

    @cached_property
    def fallback(self) -> "Run | None":
        """The run that `decode.fallback` names. Its own fallback is not followed."""
        name = self.config.decode.fallback
        return load(name, overrides={"decode.fallback": None}) if name else None

    @cached_property
    def predictor(self) -> Predictor:
        own = Predictor.of(self.blueprint, self.weights, self.config, self.devices)
        return replace(own, fallback=self.fallback.predictor) if self.fallback else own

    def answers(
        self, sources: Sequence[str], *, strict: bool = False, support: Support | None = None
    ) -> list[Prediction]:
        """Like `predict`, with whether each output hit the length limit, and the model's notes."""
        predictor = self.predictor
        if support is not None:
            featurizer = predictor.featurizer.with_support(read_support(support), sources)
            predictor = replace(predictor, featurizer=featurizer)
        affected, message = describe_unseen(predictor.featurizer, sources)
        if affected and strict:
            raise UserError(message)
        if affected:
            logger.warning(message)
        found = iter(predictor([source for source in sources if source.strip()]))
        answers = [next(found) if source.strip() else Prediction(None) for source in sources]
        if cut := sum(answer.hit_limit for answer in answers):
            logger.warning(
                "%d outputs were cut at decode.max_length (%d).", cut, self.config.decode.max_length
            )
        return answers

    def predict(
        self, sources: str | Sequence[str], *, strict: bool = False, support: Support | None = None
    ) -> list[str]:
        """An output per source, empty for an abstention.

        Args:
            strict: Make an unseen word an error.
            support: For a meta-trained model, new examples: a file, pairs, or a dict from source to target.
        """
        sources = [sources] if isinstance(sources, str) else list(sources)
        return [answer.text or "" for answer in self.answers(sources, strict=strict, support=support)]

    def benchmark(self, data: str | Path | Benchmark | None = None) -> Benchmark:
        """The run's own data, or `data`, with no dev split cut from it."""
        if isinstance(data, Benchmark):
            return data
        if data is None:
            return load_benchmark(self.config)
        other = DataConfig.model_validate({**self.config.data.read_options, "name": str(data)})
        return load_benchmark(self.config.model_copy(update={"data": other}))

    def evaluate(self, data: str | Path | Benchmark | None = None, split: str | None = None) -> Evaluation:
        """Score a split, by default the headline one, of `data` or of the run's own data.

        A single file is split by the seed, and its split `all` is the whole.
        """
        benchmark = self.benchmark(data)
        if benchmark.whole and split == "all":
            benchmark = replace(benchmark, loaders={split: benchmark.whole})
        elif benchmark.whole and not split and benchmark.name != self.config.data.name:
            logger.warning(
                "Only a tenth of %s is scored. To score it whole, use --split all.", benchmark.name
            )
        split = split or benchmark.headline_split
        folder = RunFolder(self.path)
        known = folder.manifest().data.get(split) if data is None and folder.manifest_file.exists() else None
        if known and known["hash"] != fingerprint(benchmark[split]):
            logger.warning(
                "The %s split of %s has changed since this run was trained.", split, benchmark.name
            )
        evaluation = evaluate(self.predictor, benchmark, split)
        warn_if_capped(evaluation.ceiling, split, self.config.decode.max_length)
        return evaluation

    def export(self, out: str | Path) -> None:
        """Write a T5 or BART as a new folder in the Hugging Face format."""
        export(self.blueprint, self.weights, self.config.decode, Path(out).expanduser())


def load(
    run: str | Path, checkpoint: str | int | None = None, overrides: Mapping[str, Any] | None = None
) -> Run:
    """Open a run folder, or a pretrained T5 or BART as `hf:NAME` or `hf:FOLDER`.

    Args:
        checkpoint: `last`, `best` (on dev) or a step. By default, the one that the recipe selects.
        overrides: Settings of `decode`, `devices` or `data`, such as `{"decode.beam_size": 4}`.
    """
    if hub.is_checkpoint(str(run)):
        if checkpoint is not None:
            raise UserError(f"{run} is a single set of weights, with no checkpoints to choose from.")
        return Run(*open_checkpoint(str(run), overrides or {}, _ADJUSTABLE))
    folder = RunFolder(Path(run).expanduser())
    # A run is not tied to the hardware that trained it.
    saved = folder.manifest().config
    config = saved.model_copy(update={"devices": DeviceConfig(fsdp=saved.devices.fsdp)})
    if overrides:
        config = changed(config, overrides)
        for key in (key for key in flatten(overrides) if not key.startswith(_ADJUSTABLE)):
            raise UserError(
                f"{key} was fixed by training. Only decode, devices and data settings can be changed."
            )
    devices, checkpoints = Devices.open(config.devices), Checkpoints(folder.checkpoints)
    choice = str(
        checkpoint if checkpoint is not None else "last" if config.train.select == "last" else "best"
    )
    if checkpoints.steps() and choice not in (known := ["last", "best", *map(str, checkpoints.steps())]):
        raise unknown("checkpoint", choice, known)

    def read(step: int) -> Run:
        best = checkpoints.progress(step).best_step
        if choice == "best" and best is None and checkpoint is not None:
            raise UserError(
                f"{folder.path} has no best checkpoint: that needs a dev split and train.eval_every."
            )
        step = best if choice == "best" and best is not None else step
        kind = model_type(config.model.name)
        blueprint = Blueprint.of(
            kind, config.model, kind.featurizer_type.load(config.model, folder.featurizer)
        )
        weights = checkpoints.restore(
            step, "weights", blueprint.shapes, devices.for_weights(blueprint.shapes)
        )
        return Run(folder.path, config, step, blueprint, weights, devices)

    return read(int(choice)) if choice.isdigit() else checkpoints.newest_whole(read)
