import pytest

from compozoo import load_data


@pytest.fixture(scope="session")
def commands():
    """600 SCAN commands, with derivations."""
    return load_data("scan/all")["train"][:600]


@pytest.fixture
def table(tmp_path, commands):
    """The same as a user's file."""
    path = tmp_path / "rows.tsv"
    path.write_text("".join(f"{row.source}\t{row.target}\n" for row in commands[:200]))
    return path
