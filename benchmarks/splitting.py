"""How divergent, and how costly, our MCD splits are: `python -m benchmarks.splitting [--json]`.

Each case runs in a new process, and its cost covers loading, searching and writing.
"""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import compozoo
from compozoo.cli.output import print_json, print_lines, table
from compozoo.runs import provenance


class Case(NamedTuple):
    """`stride` keeps every nth row of the pool."""

    spec: str
    seed: int = 100
    stride: int = 1


CASES = {
    **{f"scan-seed-{seed}": Case("scan/all", seed) for seed in (100, 101, 102)},
    "cfq-tenth": Case("cfq/mcd1", stride=10),
    "cfq": Case("cfq/mcd1"),
}
OFFICIAL = ("scan/mcd1", "scan/mcd2", "scan/mcd3", "cfq/mcd1")


def run(case: Case) -> dict[str, Any]:
    started = time.perf_counter()
    data = compozoo.load_data(case.spec)
    if case.stride > 1:
        rows = data.rows()[:: case.stride]
        data = compozoo.Benchmark(case.spec, {"train": lambda: rows})
    with tempfile.TemporaryDirectory() as folder:
        record = compozoo.split(data, "mcd", seed=case.seed, out=Path(folder)).record
    return {
        **case._asdict(),
        "rows": record["pool"]["rows"],
        "structure": record["structure"],
        **record["divergence"],
        "random": record["random"]["divergence"],
        "test_fingerprint": record["splits"]["test"]["fingerprint"],
        "cpu_seconds": round(time.process_time(), 1),
        "wall_seconds": round(time.perf_counter() - started, 1),
        "peak_memory_gb": provenance.peak_memory_gb(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--only", default="", metavar="PREFIX", help="such as scan or cfq")
    arguments = parser.parse_args()
    report: dict[str, Any] = {"format_version": 1, "commit": provenance.commit(), **provenance.machine()}
    names = [name for name in CASES if name.startswith(arguments.only)]
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as processes:
        report["ours"] = dict(zip(names, processes.map(run, map(CASES.__getitem__, names)), strict=True))
    specs = [spec for spec in OFFICIAL if spec.startswith(arguments.only)]
    report["official"] = {spec: compozoo.divergence(spec)._asdict() for spec in specs}
    if arguments.json:
        return print_json(report)
    cells = [["split", "atom", "compound", "CPU s", "peak GB"]]
    for name, row in (report["ours"] | report["official"]).items():
        costs = (str(row.get(key, "")) for key in ("cpu_seconds", "peak_memory_gb"))
        cells.append([name, f"{row['atom']:.4f}", f"{row['compound']:.4f}", *costs])
    print_lines(table(cells))


if __name__ == "__main__":
    try:
        main()
    except compozoo.UserError as error:
        sys.exit(f"error: {error}")
