"""The speed benchmark's records as a table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from compozoo.files import folder_name, read_document
from compozoo.sheets import Sheet

FORMAT_VERSION = 1


def processor(hardware: Mapping[str, Any]) -> str:
    """A virtual machine may give only a brand's name, and ratios within one differ by generation."""
    if "card" in hardware:
        return str(hardware["card"])
    if "avx512" not in hardware:
        return str(hardware["cpu"])
    name = f"{hardware['cpu']} ({hardware['generation']})" if "generation" in hardware else hardware["cpu"]
    return f"{name} {'with' if hardware['avx512'] else 'without'} AVX-512"


def record_path(folder: Path, case: str, hardware: Mapping[str, Any], precision: str = "float32") -> Path:
    """Each processor has a folder, so that measuring on one keeps the records of the others."""
    name = case if precision == "float32" else f"{case}-{precision}"
    return folder / folder_name(processor(hardware).lower()) / f"{name}.json"


def _row(record: Mapping[str, Any]) -> dict[str, str]:
    hardware, precision = record["hardware"], record.get("precision", "float32")
    return {
        "Case": record["case"] if precision == "float32" else f"{record['case']}, in {precision}",
        "Processor": hardware.get("card") or f"{processor(hardware)}, {hardware['cores']} cores",
        "vs usual": f"{record['vs_usual']:.2f}x" if "vs_usual" in record else "",
        "vs best": f"{record['vs_best']:.2f}x",
        "Best": record["best"],
        "Same outputs": f"{record['same_outputs']:.1%}" if "same_outputs" in record else "",
        "Share of matrix peak": f"{record['share_of_matrix_peak']:.0%}",
        "Waiting for input": f"{record['share_waiting_for_input']:.1%}",
        "Compile (s)": f"{record['compile_seconds']:.0f}",
        "Peak memory (GB)": f"{record['peak_memory_gb']:.1f}",
    }


def _records(folder: Path) -> list[dict[str, Any]]:
    paths = sorted(sorted(folder.rglob("*.json")), key=lambda path: path.name, reverse=True)
    return [read_document(path, FORMAT_VERSION) for path in paths]


def speed_sheet(folder: Path) -> Sheet:
    """A row for each record that `python -m benchmarks.speed --save` left in `folder`."""
    records = _records(folder)
    notes = ["Float32."]
    uncompiled = defaultdict(list)
    for record in records:
        if "compiled" not in record["contenders"]:
            uncompiled[processor(record["hardware"])].append(record["case"])
    notes += [
        f"Not set against torch.compile on {name}: {', '.join(cases)}." for name, cases in uncompiled.items()
    ]
    return Sheet.of([_row(record) for record in records], notes)


def _range(records: Sequence[Mapping[str, Any]], ratio: str) -> str:
    found = sorted(record[ratio] for record in records if ratio in record)
    return " to ".join(dict.fromkeys(f"{end:.2f}x" for end in found[:1] + found[-1:]))


def speed_summary(folder: Path) -> Sheet:
    """A row for each processor, over its cases in float32."""
    by_processor = defaultdict(list)
    for record in _records(folder):
        if record.get("precision", "float32") == "float32":
            by_processor[processor(record["hardware"])].append(record)
    rows = [
        {
            "Processor": name,
            "vs usual": _range(records, "vs_usual"),
            "vs best": _range(records, "vs_best"),
            "Cases faster than best": f"{sum(record['vs_best'] > 1 for record in records)} of {len(records)}",
        }
        for name, records in by_processor.items()
    ]
    return Sheet.of(rows, [])
