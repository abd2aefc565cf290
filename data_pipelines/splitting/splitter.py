"""Dividing a pool into train, dev and test."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from compozoo.data_pipelines.examples import Example, fingerprint, normalize
from compozoo.data_pipelines.splitting import record
from compozoo.data_pipelines.splitting.chernoff import ATOM_EXPONENT, COMPOUND_EXPONENT, chernoff_divergence
from compozoo.data_pipelines.splitting.features import count_items, count_matrix, extract
from compozoo.data_pipelines.splitting.pool import Data, Pool, load_pool
from compozoo.data_pipelines.splitting.search import search
from compozoo.data_pipelines.splitting.settings import TEXTS, SplitSettings
from compozoo.data_pipelines.splitting.sizes import Sizes, resolve_sizes
from compozoo.data_pipelines.splitting.state import Bound, State
from compozoo.data_pipelines.splitting.structures import (
    Structure,
    StructureFunction,
    default_structure,
    resolve_structure,
)
from compozoo.data_pipelines.splitting.templates import templates
from compozoo.data_pipelines.splitting.units import (
    DEV,
    TEST,
    TRAIN,
    UNUSED,
    Sides,
    Units,
    column_sums,
    deal_at_random,
    deal_by_length,
    group,
)
from compozoo.errors import UserError
from compozoo.version import __version__

logger = logging.getLogger(__name__)

_SCAN_COMMANDS, _SCAN_MCD_SIZES = 20_910, Sizes(8365, 1046, 1045)
_TOLERANCE = 0.01


def split(
    data: Data,
    method: str = "mcd",
    *,
    structure: str | Structure | StructureFunction | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    read_options: Mapping[str, Any] | None = None,
    **settings: Any,
) -> record.Split:
    """Divide data so that test differs from train in a chosen way, and measure the result.

    Args:
        data: A SPEC, a benchmark or examples. All splits of a benchmark or folder are pooled.
        method: `mcd`, `tmcd`, `random`, `length` or `template`.
        structure: Where atoms and compounds come from: a name, `FILE.py:FUNCTION`, or a function.
        out: A folder to save the split in.
        overwrite: Replace a split that is already in `out`.
        read_options: Passed to `load_data`.
        settings: The other fields of `SplitSettings`, such as `seed` and `compound_divergence`.
    """
    chosen = SplitSettings(method, **settings)
    given = None if structure is None else resolve_structure(structure)
    pool = load_pool(data, **(read_options or {}))
    if out is not None:
        record.check_folder(Path(out).expanduser(), overwrite, pool.spec)
    wanted = _sizes(pool, chosen)
    structure = given or default_structure(pool.spec, pool.examples, chosen.measure)
    result = _Splitter(pool, chosen, structure).run(wanted)
    for shortfall in result.record["shortfalls"]:
        logger.warning("%s", shortfall)
    if out is not None:
        result.save(out, overwrite)
    return result


def _sizes(pool: Pool, settings: SplitSettings) -> Sizes:
    given = settings.train_size, settings.dev_size, settings.test_size
    if (
        given == (None,) * 3
        and pool.spec.partition("/")[0] == "scan"
        and len(pool.examples) == _SCAN_COMMANDS
    ):
        return _SCAN_MCD_SIZES
    return resolve_sizes(len(pool.examples), *given)


class _Splitter:
    """A pool with everything that is counted in it."""

    def __init__(self, pool: Pool, settings: SplitSettings, structure: Structure) -> None:
        self.pool, self.settings, self.structure = pool, settings, structure
        examples = pool.examples
        logger.info("Finding the atoms and compounds of %s rows (%s).", f"{len(examples):,}", structure.name)
        atoms, compounds = extract(examples, structure, settings.measure)
        self.lengths = np.array([len(getattr(example, settings.length_of).split()) for example in examples])
        deciles = np.unique(np.sort(self.lengths)[len(examples) * np.arange(1, 10) // 10])
        lengths = count_matrix(
            np.arange(len(examples)), np.searchsorted(deciles, self.lengths), len(examples)
        )
        self.counts = {"atom": atoms, "compound": compounds, "length": lengths}
        self.needed: list[csr_array] = []
        if not settings.allow_unseen_tokens:
            self.needed = [
                count_items(getattr(example, text).split() for example in examples) for text in TEXTS
            ]
            self.needed += [atoms] if settings.searches else []

    def run(self, wanted: Sizes) -> record.Split:
        settings, examples = self.settings, self.pool.examples
        sources = [normalize(example.source) for example in examples]
        units = group([(source,) for source in sources], self.needed)
        if repeats := len(examples) - len(units.size):
            logger.info(
                "%s rows repeat an earlier source. Rows with one source stay together.", f"{repeats:,}"
            )
        if settings.method == "template":
            families = group(list(zip(sources, templates(examples), strict=True)), self.needed)
            side = self._checked(families, deal_at_random(families, wanted, settings.seed))
        elif settings.method == "length":
            side = self._checked(units, deal_by_length(units, wanted, settings.seed, self.lengths))
        else:
            start = deal_at_random(units, wanted, settings.seed)
            side = self._checked(units, start)
            side = self._search(units, start)[units.of_row] if settings.searches else side
        reached = Sizes(*np.bincount(side, minlength=4)[:UNUSED].tolist())
        sizes = reached if settings.method in ("length", "template") else wanted
        at_random = deal_at_random(units, sizes, settings.seed)[units.of_row]
        content = {
            "compozoo_version": __version__,
            "pool": {"spec": self.pool.spec, "rows": len(examples), "fingerprint": fingerprint(examples)},
            "structure": self.structure.name,
            "measure": settings.measure,
            "settings": asdict(settings),
            "bounds": settings.bounds,
            "shortfalls": list(self._shortfalls(side, wanted, reached)),
            **self._describe(side),
            "random": self._describe(at_random),
        }
        train, dev, test, unused = (self._rows(side, which) for which in (TRAIN, DEV, TEST, UNUSED))
        return record.Split(train, dev, test, unused, content)

    def _checked(self, units: Units, side: Sides) -> Sides:
        """The side of each row."""
        if TRAIN in side and TEST in side:
            return side[units.of_row]
        shared = "source or template" if self.settings.method == "template" else "source"
        advice = "Try other sizes."
        if self.needed:
            advice = "Every test token must occur in train. Try other sizes, or --allow-unseen-tokens."
        raise UserError(
            f"No test set can be drawn from these {len(units.of_row):,} rows. Rows with one {shared} stay "
            f"together (groups: {len(units.size):,}; rows in the smallest: {units.size.min():,}). {advice}"
        )

    def _search(self, units: Units, start: Sides) -> Sides:
        if not self.counts["compound"].nnz:
            raise UserError(f"The structure {self.structure.name} finds no compounds: each row is one atom.")
        bounds = [Bound(self.counts[name], limit) for name, limit in self.settings.bounds.items()]
        target = self.settings.compound_divergence
        state = State(units, start, self.counts["compound"], bounds)
        return search(state, 1.0 if target is None else target, self.settings.seed)

    def _rows(self, side: Sides, which: int) -> Sequence[Example]:
        return [self.pool.examples[row] for row in np.flatnonzero(side == which).tolist()]

    def _divergences(self, side: Sides, held: int) -> dict[str, float]:
        rows = np.flatnonzero(side == TRAIN), np.flatnonzero(side == held)
        return {
            name: chernoff_divergence(
                column_sums(counts, rows[0]),
                column_sums(counts, rows[1]),
                COMPOUND_EXPONENT if name == "compound" else ATOM_EXPONENT,
            )
            for name, counts in self.counts.items()
        }

    def _describe(self, side: Sides) -> dict[str, Any]:
        sides = {name: self._rows(side, which) for which, name in enumerate(record.NAMES)}
        return {
            "divergence": self._divergences(side, TEST),
            "dev_divergence": self._divergences(side, DEV) if sides["dev"] else None,
            "unused_rows": int((side == UNUSED).sum()),
            "splits": {name: record.describe(rows) for name, rows in sides.items() if rows},
        }

    def _shortfalls(self, side: Sides, wanted: Sizes, reached: Sizes) -> Iterator[str]:
        """Each way in which the split is not what was asked for."""
        found, target = self._divergences(side, TEST), self.settings.compound_divergence
        for name, limit in self.settings.bounds.items():
            if found[name] > limit:
                yield f"The {name} divergence could not be kept within {limit:g}: it is {found[name]:.4f}."
        if target is not None and abs(found["compound"] - target) > _TOLERANCE:
            yield f"A compound divergence of {target:g} could not be reached: it is {found['compound']:.4f}."
        if reached != wanted:
            shared = self.settings.method if self.settings.method in ("length", "template") else "source"
            tokens = ", and a row is held out only if train has all its tokens" if self.needed else ""
            yield (
                f"The sizes are {reached}, not {wanted}, and {len(side) - reached.total:,} rows are unused. "
                f"Rows with one {shared} stay together{tokens}."
            )
