"""Runs that earlier versions saved still open whole."""

import json
import tarfile
from pathlib import Path

import pytest

import compozoo
from compozoo.runs.folder import RunFolder
from compozoo.training import start
from tests.release.save_runs import FAMILIES, behaviour

SAVED = Path(__file__).parent / "saved_runs"


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("version", sorted(folder.name for folder in SAVED.iterdir()))
def test_a_saved_run_predicts_the_same_and_can_resume(version, family, tmp_path):
    with tarfile.open(SAVED / version / f"{family}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    expected = json.loads((tmp_path / "expected.json").read_text())
    run = compozoo.load(tmp_path / "run")
    sums = {name: float(abs(array).sum()) for name, array in run.weights.items()}
    assert sums == pytest.approx(expected.pop("sums"), rel=1e-4)
    assert behaviour(run) == expected
    assert any(expected["outputs"])
    assert run.result["steps"] == start.resumed(run.config, RunFolder(run.path), run.devices).progress.step
