"""The name of every benchmark and generator, and the function that builds it. Nothing is imported here."""

from typing import NamedTuple


class Entry(NamedTuple):
    """How to build a benchmark.

    Attributes:
        builder: `module:function`, inside `compozoo.data_pipelines`. It returns a `Benchmark`. Its
            keyword-only parameters are the options that a SPEC may set, as in `name:size=1000,seed=1`.
        description: One line for `compozoo list data`. Without one, the name loads but is not listed.
        arguments: Passed to the builder first.
    """

    builder: str
    description: str = ""
    arguments: tuple[str, ...] = ()


def _family(prefix: str, builder: str, members: dict[str, str]) -> dict[str, Entry]:
    return {f"{prefix}/{name}": Entry(builder, text, (name,)) for name, text in members.items()}


def _replicates(name: str, description: str) -> dict[str, str]:
    """The first of five random replicates is listed, and needs no `_rep1`."""
    return {name: f"{description} (also _rep2 to _rep5)"} | {f"{name}_rep{n}": "" for n in range(1, 6)}


def _scan_splits() -> dict[str, str]:
    splits = {
        "all": "SCAN: all 20,910 commands as one split, to divide yourself",
        "simple": "SCAN: a random 80/20 split",
        "addprim_jump": "SCAN: 'jump' is trained alone and tested in context",
        "addprim_turn_left": "SCAN: 'turn left' is trained alone and tested in context",
        "length": "SCAN: train on up to 22 actions, test on 24 to 48",
    }
    for cutoff in (22, 24, 25, 26, 27, 28, 30, 32, 33, 36, 40):
        splits[f"length_cutoff{cutoff}"] = f"SCAN: train on up to {cutoff} actions, test on more"
    for phrase in ("around right", "opposite right", "right"):
        splits["template_" + phrase.replace(" ", "_")] = f"SCAN: a verb with '{phrase}' is held out"
    splits["template_jump_around_right"] = "SCAN: 'jump around right' is held out"
    for n in range(4):
        splits[f"filler_num{n}"] = f"SCAN: test 'jump around right', with {n} of the other verbs seen there"
    for n in (1, 2, 3):
        splits[f"mcd{n}"] = f"SCAN: maximum compound divergence split {n}"
    for percent in (1, 2, 4, 8, 16, 32, 64):
        splits[f"simple_p{percent}"] = f"SCAN: train on a random {percent}%"
    for n in (1, 2, 4, 8, 16, 32):
        splits |= _replicates(f"addprim_complex_jump_num{n}", f"SCAN: add-jump, with {n} composed in train")
    for n in (2**power for power in range(11)):
        splits |= _replicates(f"fewshot_num{n}", f"SCAN: filler_num0, with {n} 'look around right' in train")
    return splits


CATALOG: dict[str, Entry] = {
    **_family("scan", "benchmarks.scan:load", _scan_splits()),
    "scan": Entry("benchmarks.scan:load", "", ("simple",)),
    "cogs": Entry(
        "benchmarks.cogs:load", "COGS: sentences to logical forms, with 21 kinds of generalization"
    ),
    # Generators, one line each:
}
