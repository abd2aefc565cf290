"""The records of `benchmarks.commands`, `batching`, `splitting` and others as tables."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from compozoo.errors import unknown
from compozoo.files import read_document
from compozoo.reporting import accelerator
from compozoo.sheets import Sheet

FORMAT_VERSION = 1
_MACHINE = "On {cores} cores of an {cpu}."


def _commands(record: Mapping[str, Any]) -> Sheet:
    demo, one, two = record["demo"], record["one_seed_on_one_core"], record["two_seeds"]
    figures = {
        "compozoo --help": f"{record['help']:.1f} s",
        "compozoo list": f"{record['list']:.1f} s",
        "The demo, with nothing compiled yet": f"{demo['seconds']:.0f} s, {demo['peak_memory_gb']:.1f} GB",
        "Its memory a quarter and three quarters through": "{:.2f} GB and {:.2f} GB".format(
            *demo["memory_gb"]
        ),
        "predict, on the demo's run": f"{record['predict']:.1f} s",
        "The demo again, until its first step": f"{record['first_step_of_a_repeated_run']:.1f} s",
        "2,000 steps of it: one seed on one core": f"{one:.0f} s",
        "Two seeds on two cores": f"{two:.0f} s, or {two / one:.2f} times as long",
    }
    rows = [{"Command": name, "Measured": figure} for name, figure in figures.items()]
    return Sheet.of(rows, [_MACHINE.format(**record["hardware"])])


def _splitting(record: Mapping[str, Any]) -> Sheet:
    splits = {f"ours, {name}": row for name, row in record["ours"].items()}
    splits |= {f"official {name}": row for name, row in record["official"].items()}
    rows = [
        {
            "Split": name,
            "Rows": f"{row['rows']:,}" if "rows" in row else "",
            "Atom divergence": f"{row['atom']:.4f}",
            "Compound divergence": f"{row['compound']:.3f}",
            "CPU seconds": str(row.get("cpu_seconds", "")),
            "Peak memory (GB)": str(row.get("peak_memory_gb", "")),
        }
        for name, row in splits.items()
    ]
    return Sheet.of(rows, ["On an {cpu}.".format(**record)])


def _splitting_files(record: Mapping[str, Any]) -> Sheet:
    rows = [
        {
            "Language": name,
            "Rows": f"{row['rows']:,}",
            "Structure": row["structure"],
            "Compound divergence": f"{row['compound']:.3f}",
            "CPU seconds to split": f"{row['cpu_seconds']:.0f}",
            "Seed": str(row["seed"]),
            "Steps": f"{row['steps']:,}",
            "Exact match, mcd": f"{100 * row['mcd_exact_match']:.1f}",
            "Exact match, random": f"{100 * row['random_exact_match']:.1f}",
        }
        for name, row in record["languages"].items()
    ]
    million = (
        "A random split of {rows:,} rows as long as COGS's ({file_megabytes} MB) takes {cpu_seconds:.0f} "
        "CPU seconds and {peak_memory_gb:.2f} GB, with reading and writing."
    )
    return Sheet.of(
        rows,
        [
            "One run of {recipe} for each score, on an {cpu}.".format(**record),
            million.format(**record["million"]),
        ],
    )


def _paper_recipes(record: Mapping[str, Any]) -> Sheet:
    recipes = record["recipes"]
    rows = [
        {
            "Recipe": name,
            "Parameters": f"{row['parameters']:,}",
            "Published": f"{row['published'] / 1e6:g}M",
            "Difference": f"{row['parameters'] / row['published'] - 1:+.1%}",
        }
        for name, row in recipes.items()
        if "published" in row
    ]
    stepped = sum(row["stepped"] for row in recipes.values())
    smaller = sum(bool(row["stand_ins"]) for row in recipes.values())
    note = (
        f"{smaller} of them did so with T5-small for a larger checkpoint, without their pretrained vectors "
        "or encoder, or with a part of PCFG SET."
    )
    return Sheet.of(rows, [f"Of {len(recipes)} paper recipes, {stepped} took finite steps. {note}"])


def _batching(record: Mapping[str, Any]) -> Sheet:
    rows = [
        {
            "Recipe": name,
            "Layout": layout,
            "Microbatches a step": f"{row['microbatches']:.1f}",
            "Real tokens": f"{row['fill']:.1%}",
            "tf.data (ms a step)": f"{row['tfdata_ms']:.2f}",
            "NumPy (ms a step)": f"{row['numpy_ms']:.2f}",
        }
        for name, layouts in record["recipes"].items()
        for layout, row in layouts.items()
    ]
    return Sheet.of(
        rows, [f"CPU time over {record['steps']:,} steps. " + _MACHINE.format(**record["hardware"])]
    )


def _gradients(record: Mapping[str, Any]) -> Sheet:
    rows = [
        {"Gradient": layer, "Case": case, "Step's time with JAX's own": f"{slowdown:.2f}x"}
        for case, layers in record["slowdowns"].items()
        for layer, slowdown in layers.items()
    ]
    return Sheet.of(rows, [f"Medians of {record['rounds']} rounds. " + _MACHINE.format(**record["hardware"])])


def _set_parser(record: Mapping[str, Any]) -> Sheet:
    rows = [
        {
            "Trained on": name,
            "Test rows": f"{row['rows']:,}",
            "graph_match": f"{100 * row['graph_match']:.1f}",
            "Exact match": f"{100 * row['exact_match']:.1f}",
        }
        for name, row in record["runs"].items()
    ]
    return Sheet.of(rows, ["In percent, for one run each with seed {seed}.".format(**record)])


def _set_parser_errors(record: Mapping[str, Any]) -> Sheet:
    causes = dict.fromkeys(cause for counts in record["errors"].values() for cause in counts)
    rows = [
        {"Why it is no exact match": cause, **{data: str(n[cause]) for data, n in record["errors"].items()}}
        for cause in causes
    ]
    return Sheet.of(rows, ["Test rows, for seed {seed}.".format(**record)])


def _constraints(record: Mapping[str, Any]) -> Sheet:
    def both(run: Mapping[str, Any], figure: str, form: str) -> str:
        return " → ".join(format(run[way][figure], form) for way in ("free", "constrained"))

    rows = [
        {
            "Recipe": run["recipe"],
            "Data": run["data"],
            "Beams": str(run["beams"]),
            "Rows": str(run["rows"]),
            "Ill-formed": both(run, "ill_formed", "d"),
            "Withheld": str(run["constrained"]["abstained"]),
            "Exact match": both(run, "exact_match", ".1f"),
            "Rows won, lost": f"{run['won']}, {run['lost']}",
            "CPU seconds": both(run, "cpu_seconds", ".1f"),
        }
        for run in record["runs"]
    ]
    note = "One run each, without → with the constraint. Times leave out compiling, and are from an {cpu}."
    return Sheet.of(rows, [note.format(**record["hardware"])])


def _checkpoint_parity(record: Mapping[str, Any]) -> Sheet:
    rows = [
        {
            "Checkpoint": name,
            "Largest difference": f"{row['difference']:.1e}",
            "Their own rounding": f"{row['rounding']:.1e}",
            "Greedy output": {True: "equal", False: "differs"}.get(row.get("same_greedy"), ""),
        }
        for name, row in record["parity"].items()
    ]
    note = "Of the logits, or an encoder's states, on one sentence in float32. Rounding is against float64."
    return Sheet.of(rows, [note])


def _checkpoint_loading(record: Mapping[str, Any]) -> Sheet:
    rows = [
        {"Precision": name, "Weights (GB)": f"{row['weights_gb']:.2f}", "Peak (GB)": f"{row['peak_gb']:.2f}"}
        for name, row in record["loading"].items()
    ]
    note = "A T5 of t5-large's size in {shards} shards of bfloat16. On a CPU, the peak includes the weights."
    return Sheet.of(rows, [note.format(**record)])


_SHEETS: dict[str, Callable[[Mapping[str, Any]], Sheet]] = {
    "batching": _batching,
    "commands": _commands,
    "constraints": _constraints,
    "gradients": _gradients,
    "set_parser": _set_parser,
    "set_parser_errors": _set_parser_errors,
    "splitting": _splitting,
    "splitting_files": _splitting_files,
    "paper_recipes": _paper_recipes,
}
_CHECKPOINTS = {"checkpoint_loading": _checkpoint_loading, "checkpoint_parity": _checkpoint_parity}
_COMPILED = {
    "accelerator_models": accelerator.models_sheet,
    "accelerator_recipes": accelerator.large_recipes_sheet,
    "accelerator_totals": accelerator.totals_sheet,
    "accelerator_estimate": accelerator.estimate_sheet,
}


def measurement_sheet(folder: Path, name: str) -> Sheet:
    if name in _COMPILED:
        return _COMPILED[name](read_document(folder / accelerator.COMPILE_RECORD, accelerator.FORMAT_VERSION))
    if name in _CHECKPOINTS:
        return _CHECKPOINTS[name](read_document(folder / "checkpoints.json", FORMAT_VERSION))
    if name not in _SHEETS:
        raise unknown("benchmark", name, [*_SHEETS, *_COMPILED, *_CHECKPOINTS])
    return _SHEETS[name](read_document(folder / f"{name}.json", FORMAT_VERSION))
