"""The mutual exclusivity task of Lake (2019): strings of four words, each of which names a colour."""

from itertools import product

from compozoo.data_pipelines.examples import Benchmark, Example
from compozoo.data_pipelines.generators.sampling import Chooser

COLOURS = {"dax": "RED", "lug": "BLUE", "wif": "GREEN", "zup": "YELLOW"}
_LENGTHS = range(2, 7)


def load(*, seed: int = 0) -> Benchmark:
    """Train has the words alone and four fifths of the strings of 2 to 6 words. Test has the other fifth."""
    chooser = Chooser(f"mutual exclusivity {seed}")
    strings = chooser.shuffled([words for length in _LENGTHS for words in product(COLOURS, repeat=length)])
    rows = [Example(" ".join(words), " ".join(map(COLOURS.__getitem__, words))) for words in strings]
    cut = len(rows) // 5
    loaders = {
        "train": lambda: [*map(Example, COLOURS, COLOURS.values()), *rows[cut:]],
        "test": lambda: rows[:cut],
    }
    return Benchmark(
        "generated/mutual-exclusivity",
        loaders,
        resources={"word_classes": lambda: {"colours": dict(COLOURS)}},
    )
