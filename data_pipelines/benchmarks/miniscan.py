"""MiniSCAN (Lake, Linzen & Baroni 2019), with the pseudo-words and colours of Akyürek & Andreas (2021)."""

from compozoo.data_pipelines.benchmarks.layouts import read_tsv
from compozoo.data_pipelines.examples import Benchmark, Example


def load() -> Benchmark:
    """Its `word_classes` resource maps `primitives` to a dict from word to colour."""

    def study() -> list[Example]:
        return read_tsv("miniscan/COLOR/train.tsv")

    def word_classes() -> dict[str, dict[str, str]]:
        return {"primitives": {row.source: row.target for row in study() if " " not in row.source}}

    loaders = {"train": study, "test": lambda: read_tsv("miniscan/COLOR/test.tsv")}
    return Benchmark("miniscan", loaders, resources={"word_classes": word_classes})
