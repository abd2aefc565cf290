from itertools import product

import pytest

VERBS = {"dax": "RED", "wif": "BLUE", "lug": "GREEN", "<b>zup</b>": "$x^$"}
RECIPE = """\
model: {name: cgps, hidden: 8, primitive: 4, function: 4, noise: 0.1}
data: {engine: numpy}
train: {steps: 60, batch_size: 8, buckets: 1, log_every: 10, save_every: 20}
optimizer: {learning_rate: 0.03}
decode: {max_length: 8}
"""


def write_project(folder):
    """A user's folder: a tiny recipe, data with awkward words, and a table of the two."""
    rows = [
        f"{' '.join(words)}\t{' '.join(VERBS[word] for word in words)}\tstarts with {words[0]}\n"
        for count in (1, 2, 3)
        for words in product(VERBS, repeat=count)
    ]
    (folder / "toy").mkdir()
    (folder / "toy/train.tsv").write_text("".join(rows[:20] + rows[21::2]))
    (folder / "toy/test.tsv").write_text("".join(rows[20::2]) + "</script><h6>blicket\tRED\tnew\n")
    (folder / "tiny.yaml").write_text(RECIPE)
    (folder / "table.yaml").write_text("columns: {Toy: toy}\nrows: {Tiny: tiny.yaml}\n")
    return folder


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_project(tmp_path)
