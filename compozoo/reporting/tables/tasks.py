"""The runs that a table needs, and what is left to do for each. The run folders are the only state."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from filelock import FileLock, Timeout

from compozoo.config.recipes import parse_overrides
from compozoo.devices.workers import Job
from compozoo.errors import UserError, unknown
from compozoo.reporting.protocol import changed_settings, describe_changes
from compozoo.reporting.records import Record
from compozoo.reporting.tables.cells import finished_runs
from compozoo.reporting.tables.plan import Experiment, Plan
from compozoo.runs.record import read_record, write_record

if TYPE_CHECKING:
    from compozoo.config.schema import Config


class Task(NamedTuple):
    """One seed of an experiment: training it, then the probes that the table's columns ask for."""

    experiment: Experiment
    seed: int
    probes: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return self.experiment.folder / f"seed-{self.seed}"

    @property
    def settings(self) -> list[str]:
        name, _, data, settings, _ = self.experiment
        return [*settings, f"recipe={name}", f"data.name={data}", f"seed={self.seed}"]

    def config(self) -> "Config":
        from compozoo.config.resolve import load_config

        try:
            return load_config(self.experiment.recipe, parse_overrides(self.settings))
        except UserError as error:
            raise UserError(f"{self.experiment.name}: {error}") from error

    @property
    def trained(self) -> bool:
        """A copy of the record, as under `results/runs`, counts too."""
        return (self.folder / "result.json").exists() or self.folder.with_suffix(".json").exists()

    def next_job(self) -> Job | None:
        log, result = self.folder.with_suffix(".log"), self.folder / "result.json"
        if not self.trained:
            return Job(["train", f"--out={self.folder}", "--", self.experiment.recipe, *self.settings], log)
        for probe in self.probes if result.exists() else ():
            if probe not in read_record(result).get("probes", {}):
                return Job(["record-probe", "--", str(self.folder), probe], log.with_suffix(".probe.log"))
        return None

    def busy(self) -> bool:
        """Whether a process is training it, such as one that outlived a killed `reproduce`."""
        if not (self.folder / ".lock").exists():
            return False
        try:
            with FileLock(self.folder / ".lock", blocking=False):
                return False
        except Timeout:
            return True

    def saved_step(self) -> int:
        names = (path.name for path in self.folder.glob("checkpoints/*"))
        return max((int(name) for name in names if name.isdigit()), default=0)

    def state(self) -> str:
        if self.next_job() is None:
            return "finished"
        if self.trained:
            return "needs a probe"
        if self.busy():
            return "running"
        if (self.folder / "failure.json").exists():
            return "failed"
        return f"resumes at step {self.saved_step():,}" if self.saved_step() else "new"


def plan_tasks(plan: Plan, seeds: int) -> list[Task]:
    """Seed by seed, so that a first whole table comes early. Every mistake that can be found now is."""
    probes: dict[Experiment, set[str]] = defaultdict(set)
    for cell in plan.cells:
        for experiment in (experiment for experiment in cell.experiments if experiment not in plan.skipped):
            probes[experiment] |= {cell.column_spec.probe} - {""}
    for experiment in probes:
        task = Task(experiment, plan.first_seed)
        config, records = task.config(), finished_runs(experiment, plan.first_seed)
        if plan.tier == "paper" and config.tier != "paper":
            raise UserError(f"{experiment.name} is a desk recipe. A paper recipe says `tier: paper`.")
        _check_unchanged(task._replace(seed=records[0].seed).config() if records else config, records[:1])
    return [
        Task(experiment, seed, tuple(sorted(names)))
        for seed in range(plan.first_seed, plan.first_seed + seeds)
        for experiment, names in probes.items()
    ]


def _check_unchanged(config: "Config", records: list[Record]) -> None:
    """New seeds must not join runs of an older recipe, or of files that have been edited since."""
    from compozoo.config.data import load_benchmark
    from compozoo.data_pipelines.examples import fingerprint

    benchmark, advice = load_benchmark(config), "Remove those runs, or choose another --out."
    for record in records:
        if changes := changed_settings(config.model_dump(mode="json"), record.config):
            raise UserError(
                f"Mixed configs: unlike {config.recipe} now, {record.path} has "
                f"{describe_changes(changes)}. {advice}"
            )
        for name, split in record.data_hashes.items() if record.data.startswith("./") else ():
            if name not in benchmark or fingerprint(benchmark[name]) != split["hash"]:
                raise UserError(
                    f"The {name} split of {benchmark.name} has changed since {record.path}. {advice}"
                )


def record_probe(folder: Path, probe: str) -> None:
    """Run one of the benchmark's probes on a finished run, and add its figures to the record."""
    from compozoo.evaluation.run import load

    run = load(folder)
    record, benchmark = run.result, run.benchmark()
    if probe not in benchmark.probes:
        raise unknown(f"probe of {benchmark.name}:", probe, benchmark.probes)
    figures = {**record.get("probes", {}), probe: benchmark.probes[probe](run.predict)}
    write_record(folder / "result.json", {**record, "probes": figures})
