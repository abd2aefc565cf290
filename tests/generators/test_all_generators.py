import json

import pytest

from compozoo import UserError, load_data
from compozoo.data_pipelines.examples import Example, fingerprint
from compozoo.data_pipelines.generators.sampling import distinct

PINNED = {"cfq-like": "1e75df1ae628764f", "cogs-like": "bf3b4bdde0829dda", "pcfg-like": "21702ddd28e2c773"}


def in_distribution(spec):
    data = load_data(spec)
    return [data[split] for split in ("train", "dev", "test")]


@pytest.mark.parametrize("name", PINNED)
def test_sizes_are_exact_and_no_source_repeats(name):
    splits = in_distribution(f"generated/{name}:size=400")
    assert list(map(len, splits)) == [400, 50, 50]
    assert len({row.source for rows in splits for row in rows}) == 500
    assert all(row.structure for rows in splits for row in rows)


@pytest.mark.parametrize("name", PINNED)
def test_a_seed_names_the_same_data_on_every_machine(name):
    first, second = (load_data(f"generated/{name}:size=400,seed={seed}")["train"] for seed in (1, 2))
    assert fingerprint(first) == PINNED[name] != fingerprint(second)


def test_the_command_line_shows_generated_rows(cli):
    outcome = cli("data", "show", "generated/cogs-like:gen_size=2", "--split", "gen")
    assert len({json.loads(line)["category"] for line in outcome.out.splitlines()}) == 21


@pytest.mark.parametrize(
    "spec",
    ["cfq-like:size=0", "cfq-like:depth=-1", "cogs-like:size=20", "pcfg-like:test=other", "pcfg-like:n=1"],
)
def test_bad_options_get_a_message(cli, spec):
    outcome = cli("data", "show", f"generated/{spec}")
    assert outcome.code == 2
    assert spec.partition(":")[2].partition("=")[0] in outcome.err


def test_running_out_of_examples_is_said():
    with pytest.raises(UserError, match="ran out after 1 of 2"):
        distinct(lambda: Example("a", "b"), 2, set())
