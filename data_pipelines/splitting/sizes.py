"""How many rows each side of a split gets."""

import math
from typing import NamedTuple

from compozoo.errors import UserError


class Sizes(NamedTuple):
    train: int
    dev: int
    test: int

    def __str__(self) -> str:
        return " / ".join(f"{rows:,}" for rows in self)

    @property
    def total(self) -> int:
        return self.train + self.dev + self.test


def _rows(name: str, size: float, available: int) -> int:
    if not math.isfinite(size) or size < 0 or (size > 1 and size != int(size)):
        raise UserError(f"The {name} size must be a share below 1 or a whole number of rows, not {size}.")
    return max(round(size * available), 1) if 0 < size < 1 else int(size)


def resolve_sizes(available: int, train: float | None, dev: float | None, test: float | None) -> Sizes:
    """Dev and test default to a tenth each, and train to the rest."""
    given = {"train": train, "dev": dev, "test": test}
    rows = {name: _rows(name, size, available) for name, size in given.items() if size is not None}
    missing = [name for name in ("dev", "test") if name not in rows]
    for position, name in enumerate(missing):
        spare = max(available - sum(rows.values()) - ("train" not in rows), 0)
        rows[name] = min(_rows(name, 0.1, available), spare // (len(missing) - position))
    rest = available - rows["dev"] - rows["test"]
    shares = [size for size in given.values() if size is not None and size < 1]
    # Shares that add up to 1 use every row, however they round.
    if train is None or (train < 1 and len(shares) + len(missing) == 3 and abs(rows["train"] - rest) == 1):
        rows["train"] = max(rest, 0)
    sizes = Sizes(**rows)
    if sizes.total > available or not sizes.train or not sizes.test:
        raise UserError(
            f"Cannot take {sizes.train:,} train, {sizes.dev:,} dev and {sizes.test:,} test rows from "
            f"{available:,}. The sizes must fit in the data, and train and test need a row each."
        )
    return sizes
