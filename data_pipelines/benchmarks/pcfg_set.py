"""PCFG SET and its five tests (Hupkes et al. 2020). The tests share one dev set."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Literal

from compozoo.data_pipelines.benchmarks import layouts, pcfg_probes
from compozoo.data_pipelines.examples import Benchmark, Example, Predict, Probe
from compozoo.data_pipelines.generators import pcfg_language, pcfg_like
from compozoo.errors import UserError

_FUNCTIONS = (*pcfg_language.UNARY, *pcfg_language.BINARY)
_GENERATED: dict[str, pcfg_like.Test] = {
    "": "random",
    "localism": "random",
    "systematicity": "systematicity",
    "productivity": "productivity",
}
_FOLDERS = {
    "": "pcfgset",
    "localism": "pcfgset",
    "substitutivity": "substitutivity/equally_distributed",
    "substitutivity_primitive": "substitutivity/primitive",
    "10k": "10K/random_split",
}
_LOCALISM: dict[str, Probe] = {"localism": lambda predict: pcfg_probes.localism(predict, _unrolled())}


def load(test: str = "", *, train: Literal["official", "generated"] = "official") -> Benchmark:
    """The base task or one of its tests. Each offers the localism probe, which needs no training set.

    Args:
        train: `generated` takes train from `generated/pcfg-like`, with the same gap.
    """
    folder = _FOLDERS.get(test, test)
    category = {"systematicity": _held_out_pair, "productivity": _function_count}.get(test)
    loaders: dict[str, Callable[[], list[Example]]] = {
        "train": partial(_read, f"{folder}/train"),
        "dev": partial(_read, f"{folder if test == '10k' else 'pcfgset'}/dev"),
        "test": partial(_read, f"{folder}/test", category),
    }
    probes = dict(_LOCALISM)
    if test == "":
        loaders["per_function"] = _per_function
    if test == "localism":
        loaders["test"] = lambda: [sample.whole for sample in _unrolled()]
        loaders["increasing_length"] = partial(
            _read, "localism/increasing_string_length/increasing_length", _first_word
        )
    if test.startswith("substitutivity"):
        loaders["test_twin"] = partial(_read, f"{folder}/test_twin", targets=f"{folder}/test")
        probes["substitutivity"] = lambda predict: pcfg_probes.substitutivity(
            predict, loaders["test"](), loaders["test_twin"]()
        )
    if train == "generated":
        if test not in _GENERATED:
            raise UserError(f"No training set can be generated for pcfg/{test}. Leave out train=generated.")
        loaders["train"] = partial(_generated, _GENERATED[test], loaders["dev"], loaders["test"])
    return Benchmark("pcfg", loaders, probes=probes)


def _generated(test: pcfg_like.Test, *held_out: Callable[[], list[Example]]) -> list[Example]:
    official = {row.source for read in held_out for row in read()}
    return [row for row in pcfg_like.load(test=test)["train"] if row.source not in official]


def load_overgeneralisation(*, ratio: Literal["0.0001", "0.0005", "0.001", "0.005"] = "0.001") -> Benchmark:
    """`test` has train's exceptions with their exceptional targets, and `test_rule` their regular ones."""
    loaders = {
        "train": partial(_read, f"overgeneralisation/train_pcfg_ratio={ratio}"),
        "dev": partial(_read, "pcfgset/dev"),
        "test": partial(_read, f"overgeneralisation/test_pcfg_ratio={ratio}_exception"),
        "test_rule": partial(_read, f"overgeneralisation/test_pcfg_ratio={ratio}_original"),
    }

    def probe(predict: Predict) -> dict[str, float]:
        return pcfg_probes.overgeneralisation(predict, loaders["test_rule"](), loaders["test"]())

    return Benchmark("pcfg", loaders, probes={"overgeneralisation": probe, **_LOCALISM})


def _read(stem: str, category: Callable[[list[str]], str] | None = None, targets: str = "") -> list[Example]:
    rows = layouts.read_aligned(f"pcfg_set/{stem}.src", f"pcfg_set/{targets or stem}.tgt")
    return [
        Example(source, target, category(source.split()) if category else "", pcfg_language.parse(source))
        for source, target, *_ in rows
    ]


def _first_word(words: list[str]) -> str:
    return words[0]


def _held_out_pair(words: list[str]) -> str:
    return next((" ".join(pair) for pair in pairwise(words) if pair in pcfg_language.HELD_OUT_PAIRS), "")


def _function_count(words: list[str]) -> str:
    return f"{sum(word in _FUNCTIONS for word in words):02} functions"


def _per_function() -> list[Example]:
    return [
        row for name in _FUNCTIONS for row in _read(f"pcfgset/per_function_test/test_{name}", _first_word)
    ]


def _unrolled() -> list[pcfg_probes.Unrolled]:
    """A run of `unrolled` rows and one `original` row make a sample."""
    samples, steps = [], []
    for label, source, target, _ in layouts.read_tsv("pcfg_set/localism/unrolled_test.tsv"):
        if label == "unrolled":
            steps.append(Example(source, target))
        else:
            samples.append(
                pcfg_probes.Unrolled(Example(source, target, "", pcfg_language.parse(source)), steps)
            )
            steps = []
    return samples
