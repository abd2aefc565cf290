"""The speed benchmark's records as a table."""

from pathlib import Path

from compozoo.files import read_document
from compozoo.reporting.sheets import Sheet

FORMAT_VERSION = 1
RATIOS = ("Case", "vs usual", "vs best")


def speed_sheet(folder: Path, *, brief: bool = False) -> Sheet:
    """A row for each record that `python -m benchmarks.speed --save` left in `folder`."""
    records = [read_document(path, FORMAT_VERSION) for path in sorted(folder.glob("*.json"), reverse=True)]
    rows = [
        {
            "Case": record["case"],
            "vs usual": f"{record['vs_usual']:.2f}x",
            "vs best": f"{record['vs_best']:.2f}x",
            "Best of": ", ".join(style for style in record["contenders"] if style != "ours"),
            "Share of matrix peak": f"{record['share_of_matrix_peak']:.0%}",
            "Waiting for input": f"{record['share_waiting_for_input']:.1%}",
            "Compile (s)": f"{record['compile_seconds']:.0f}",
            "Peak memory (GB)": f"{record['peak_memory_gb']:.1f}",
        }
        for record in records
    ]
    machines = {"{cores} cores of an {cpu}".format(**record["hardware"]) for record in records}
    shown = [{name: row[name] for name in RATIOS} for row in rows] if brief else rows
    return Sheet.of(shown, [f"Float32, on {' and '.join(sorted(machines))}."])
