"""The speed benchmark's table, and its rule that baselines write the same outputs."""

import pytest

from benchmarks.speed.cases import Work
from benchmarks.speed.race import same_outputs
from compozoo import sheets
from compozoo.errors import CompozooError
from compozoo.files import read_document, write_document
from compozoo.reporting.speed import FORMAT_VERSION, record_path, speed_sheet, speed_summary


def put(folder, case, avx512, contenders=("ours", "sorted", "compiled"), **ratios):
    hardware = {"cpu": "Abacus", "cores": 2, "avx512": avx512}
    costs = ("share_of_matrix_peak", "share_waiting_for_input", "compile_seconds", "peak_memory_gb")
    record = {"case": case, "hardware": hardware, "best": "sorted", "contenders": contenders}
    write_document(
        record_path(folder, case, hardware), FORMAT_VERSION, record | ratios | dict.fromkeys(costs, 1)
    )


def test_each_row_names_its_processor_and_one_does_not_replace_another(tmp_path):
    put(tmp_path, "train", True, vs_usual=3, vs_best=2)
    put(tmp_path, "train", False, vs_usual=1.5, vs_best=0.9)
    put(tmp_path, "decode", False, contenders=("ours", "sorted"), vs_best=1.1)
    sheet = speed_sheet(tmp_path)
    assert [row[:4] for row in sheet.rows] == [
        ["train", "Abacus with AVX-512, 2 cores", "3.00x", "2.00x"],
        ["train", "Abacus without AVX-512, 2 cores", "1.50x", "0.90x"],
        ["decode", "Abacus without AVX-512, 2 cores", "", "1.10x"],
    ]
    assert "Not set against torch.compile on Abacus without AVX-512: decode." in sheets.markdown(sheet)
    assert speed_summary(tmp_path).rows == [
        ["Abacus with AVX-512", "3.00x", "2.00x", "1 of 1"],
        ["Abacus without AVX-512", "1.50x", "0.90x to 1.10x", "1 of 2"],
    ]


def test_generations_of_one_name_keep_their_own_records(tmp_path):
    hardware = {"cpu": "Abacus", "avx512": True}
    paths = {record_path(tmp_path, "train", hardware | {"generation": f"family {n}"}) for n in (25, 26)}
    assert len(paths | {record_path(tmp_path, "train", hardware)}) == 3


def test_a_card_and_each_of_its_precisions_have_rows_of_their_own(tmp_path):
    put(tmp_path, "train", True, vs_best=2)
    hardware = {"cpu": "Abacus", "cores": 2, "avx512": True, "card": "Loom 1"}
    (record,) = (read_document(path, FORMAT_VERSION) for path in tmp_path.rglob("*.json"))
    for precision, ratio in (("float32", 3), ("tf32", 4)):
        changes = {"hardware": hardware, "precision": precision, "vs_best": ratio}
        write_document(record_path(tmp_path, "train", hardware, precision), FORMAT_VERSION, record | changes)
    assert sorted(row[:3] for row in speed_sheet(tmp_path).rows) == [
        ["train", "Abacus with AVX-512, 2 cores", "2.00x"],
        ["train", "Loom 1", "3.00x"],
        ["train, in tf32", "Loom 1", "4.00x"],
    ]


def test_a_baseline_with_other_outputs_gives_no_ratio():
    def work(differing):
        return Work(0, outputs=[[1]] * differing + [[2]] * (200 - differing))

    assert same_outputs({"ours": work(0), "batched": work(0), "sorted": work(1)}) == 0.995
    with pytest.raises(CompozooError, match="Only 68% of the sorted"):
        same_outputs({"ours": work(0), "batched": work(0), "sorted": work(64)})
