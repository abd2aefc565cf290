import shutil
from pathlib import Path

import pytest

from compozoo.reporting import docs
from tests.reporting.records import put_record, tally

STORE = Path("results/runs")


def test_the_numbers_in_the_docs_are_those_of_the_records():
    stale = docs.outdated(Path(__file__).parents[2])
    assert not list(stale), "run `python -m compozoo.reporting.docs`"


@pytest.fixture
def fill(tmp_path, monkeypatch, capsys):
    """Run the command on a README that holds `text`, in an empty project."""
    monkeypatch.chdir(tmp_path)

    def run(text, *arguments):
        Path("README.md").write_text(text, encoding="utf-8")
        with pytest.raises(SystemExit) as stop:
            docs.main([str(argument) for argument in arguments])
        return stop.value.code, Path("README.md").read_text(encoding="utf-8"), capsys.readouterr().err

    return run


def block(options=""):
    return f"Before\n\n<!-- results: {options} -->\nstale\n<!-- /results -->\n\nAfter\n"


def test_a_row_has_the_figures_worked_out_by_hand(fill):
    for seed, correct in ((100, 100), (101, 200), (102, 600)):
        put_record(STORE, correct, seed, extra_knowledge=["word classes"])
    put_record(STORE, 5, recipe="other/scan")
    code, text, _ = fill(block("recipe=toy/* data=scan/length,cogs"))
    assert code == 0 and "| toy/scan | scan/length | 3 | 30.0 ± 26.5 | 20.0 | 10.0, 20.0, 60.0 |" in text
    assert "| word classes | 2.0 min / 90 s, 2 cores |" in text
    assert text.startswith("Before\n\n<!--") and text.endswith("-->\n\nAfter\n")
    assert "other" not in text and "stale" not in text


def test_check_fails_on_an_edited_number_and_changes_nothing(fill):
    put_record(STORE, 500)
    fresh = fill(block())[1]
    assert fill(fresh, "--check")[0] == 0
    edited = fresh.replace("50.0", "59.0")
    assert fill(edited, "--check")[:2] == (1, edited)


def test_columns_groups_and_categories(fill):
    put_record(STORE, 1, data="p16")
    put_record(STORE, 500, data="p2", groups={"lexical": tally(700)}, by_category={"cp_recursion": tally(20)})
    text = fill(block("columns=data,groups,parameters categories=cp_recursion"))[1]
    assert "| Data | lexical | cp_recursion | Parameters |" in text
    assert "| p2 | 70.0 | 2.0 | 1,234 |\n| p16 |  |  | 1,234 |" in text


def test_a_marker_in_code_is_an_example(fill):
    page = f"```\n{block()}```\nWrite `<!-- results: data=x -->`.\n"
    assert fill(page)[:2] == (0, page)


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ("<!-- results: -->\nprose\n" + block(), "line 1: the block is not closed"),
        (block("recipes=x"), "line 3: Unknown option 'recipes'"),
        (block("columns=men"), "Did you mean 'mean'"),
        (block("categories=nope"), "Unknown category"),
        ("<!-- table: scan-furer --><!-- /table -->", "Did you mean 'scan-furrer2020'"),
    ],
)
def test_a_bad_block_is_named_and_nothing_is_lost(fill, page, message):
    put_record(STORE, 500)
    code, text, error = fill(page)
    assert (code, text) == (2, page) and message in error


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"seed": 101, "rate": 0.5}, "optimizer.learning_rate=0.5 (not 0.1)"),
        ({"seed": 101, "data_hashes": {"test": {"rows": 1000, "hash": "other"}}}, "Mixed data"),
        ({"seed": 3}, "for development"),
        ({"seed": 101, "exact_match": "high"}, "not a whole run record: exact_match"),
    ],
)
def test_runs_that_must_not_be_averaged_are_refused(fill, second, message):
    put_record(STORE, 500)
    put_record(STORE, 500, **second)
    code, _, error = fill(block())
    assert code == 2 and message in error


def test_a_copied_run_is_refused(fill):
    path = put_record(STORE, 500)
    shutil.copy(path, path.with_name("seed-101.json"))
    assert "both seed 100" in fill(block())[2]


def test_add_copies_a_record_and_keeps_an_earlier_one(fill):
    put_record(Path("first"), 500)
    put_record(Path("second"), 900)
    assert "50.0" in fill(block(), "--add", "first")[1]
    assert (STORE / "toy-scan/scan-length/seed-100.json").exists()
    assert "--replace" in fill(block(), "--add", "second")[2]
    assert "50.0" in fill(block())[1]
    assert "90.0" in fill(block(), "--add", "second", "--replace")[1]


def test_a_run_that_departs_from_its_recipe_says_so(fill):
    from compozoo.config.resolve import load_config

    config = load_config("cgps/scan", {"train.steps": 7, "data.engine": "numpy"}).model_dump(mode="json")
    del config["optimizer"]["nesterov"]  # as in a record made before a key was added
    put_record(STORE, 500, recipe="cgps/scan", config=config)
    steps = load_config("cgps/scan").train.steps
    assert f"cgps/scan on scan/length was run with train.steps=7 (not {steps})." in fill(block())[1]


def test_a_table_block_sets_ours_beside_the_published(fill):
    put_record(STORE, 200, recipe="cgps/scan")
    text = fill("<!-- table: scan-furrer2020 tier=desk only=cgps,length -->\n<!-- /table -->")[1]
    assert "| CGPS | published | 20.3 ± 1.1 |\n|  | ours | 20.0 (1) |" in text


def test_agreement_counts_each_score_once_and_judges_only_three_seeds(fill):
    from compozoo.config.resolve import load_config

    def put(recipe, data, scores, **changes):
        config = load_config(recipe, {"data.name": data, **changes}).model_dump(mode="json")
        for seed, correct in enumerate(scores, 100):
            put_record(STORE, correct, seed, recipe, data, config=config)

    put("meta-seq2seq/scan-length-paper", "scan/length", [160, 170, 180])  # It is in two tables.
    put("lstm/scan-paper", "scan/length", [500, 500, 500])
    put("lstm/scan-paper", "scan/addprim_jump", [1])
    put("meta-seq2seq/scan-augmentation-paper", "scan/addprim_jump", [990, 990, 990])
    put("lstm/scan", "scan/addprim_turn_left", [900, 900, 900])
    put("lstm/scan-paper", "scan/addprim_turn_left", [900], train={"steps": 7})
    text = fill("<!-- agreement: -->\n<!-- /agreement -->")[1]
    assert "1 of 2 agree with a checked figure, and 1 of 1 with an unverified one" in text
    assert "| scan-furrer2020 | Meta seq2seq | Length | 16.6 | 17.0 ± 1.0 (3) ≈ | 90 s |" in text
    assert "| 13.8 | 50.0 ± 0.0 (3) ≠ |" in text and "| 0.1 | 0.1 (1) |" in text
    assert text.count("17.0") == 1 and "turn left" not in text


def test_the_figure_is_drawn_again_only_when_its_scores_change(fill):
    page = "![Scores](docs/add-jump.svg)\n"
    put_record(STORE, 250, data="scan/addprim_jump")
    put_record(STORE, 990, recipe="elsewhere/scan")
    assert fill(page)[0] == fill(page, "--check")[0] == 0
    drawn = Path("docs/add-jump.svg").read_text(encoding="utf-8")
    assert "toy/scan: 25.0" in drawn and "elsewhere" not in drawn
    put_record(STORE, 500, 101, data="scan/addprim_jump")
    assert "add-jump.svg" in fill(page, "--check")[2]
