"""The search for a split with a chosen compound divergence.

Keysers et al. add one example at a time, which takes quadratic time. This search starts from a random split
and runs a bounded number of rounds. Each round scores a sample of two sides with a sparse product and
exchanges their best rows, in batches that shrink from round to round. Every bound has a price, which rises
while the bound is broken and falls while it holds.
"""

import logging
import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from compozoo.data_pipelines.splitting.chernoff import ATOM_EXPONENT, COMPOUND_EXPONENT
from compozoo.data_pipelines.splitting.portable import uniform
from compozoo.data_pipelines.splitting.state import Indices, State
from compozoo.data_pipelines.splitting.units import DEV, TEST, TRAIN, UNUSED, Sides

logger = logging.getLogger(__name__)

_EXCHANGES = ((TRAIN, TEST), (TRAIN, DEV), (TRAIN, UNUSED), (TEST, UNUSED), (DEV, UNUSED), (DEV, TEST))
_MOST_ROUNDS, _FEWEST_ROUNDS = 6000, 300
_COLUMN_ROUNDS = 150_000_000  # a round's cost grows with the columns, so many columns mean fewer rounds
_FIRST_BATCH = 0.1  # of the smaller side
_FEWEST_CANDIDATES = 4000
_EXPLORATION = 0.85  # of the rounds
_NOISE = 3.0
_PRICE_STEP = 1.03
_AIM = 0.96  # of each limit, so that the search is often within all limits at once
_CLOSE_ENOUGH = 0.001


class _Round(NamedTuple):
    """What one round values."""

    exponent: float
    compound_worth: Float[np.ndarray, " compounds"]
    prices: Float[np.ndarray, " limits"]
    share: float
    seed: tuple[int, int]


def _ranked(
    state: State, plan: _Round, units: Indices, origin: int, destination: int
) -> tuple[Indices, Float[np.ndarray, " n"]]:
    """The units that may move, best first, and what each move is worth."""
    slopes = np.zeros(state.matrix.shape[1])
    # Dev and test count as one here, so that they hold out the same compounds.
    rise = state.slope(state.compounds, (DEV, TEST), plan.exponent, origin, destination)
    slopes[state.compounds] = plan.compound_worth * rise
    for (columns, held), price in zip(state.limited, plan.prices, strict=True):
        slopes[columns] -= price * state.slope(columns, [held], ATOM_EXPONENT, origin, destination)
    units = state.movable(units, origin, destination)
    worth = state.worth(units, slopes)
    order = np.argsort(-worth, kind="stable")
    return units[order], worth[order]


def _play(state: State, plan: _Round, a: int, b: int) -> None:
    sides = [np.flatnonzero(state.side == side) for side in (a, b)]
    # Only units of equal size change places, so each side keeps its number of rows.
    fewer = min(sides, key=len)
    size = state.size[fewer[np.argmin(uniform(fewer, *plan.seed))]]
    sides = [units[state.size[units] == size] for units in sides]
    batch = max(int(plan.share * min(map(len, sides))), 1)
    sample = max(10 * batch, _FEWEST_CANDIDATES)
    first, second = (units[uniform(units, *plan.seed) * len(units) < sample] for units in sides)
    (first, out), (second, back) = _ranked(state, plan, first, a, b), _ranked(state, plan, second, b, a)
    batch = min(batch, len(first), len(second))
    batch = int((out[:batch] + back[:batch] > 0).sum())
    state.exchange(first[:batch], second[:batch])


def _anneal(state: State, limits: Float[np.ndarray, " limits"], target: float, seed: int) -> None:
    """Leave `state` at the split seen that is nearest to `target` within the limits, or else nearest to them."""
    exchanges = [(a, b) for a, b in _EXCHANGES if a in state.side and b in state.side]
    rounds = max(
        min(_MOST_ROUNDS, 2 * len(state.side), _COLUMN_ROUNDS // state.matrix.shape[1]), _FEWEST_ROUNDS
    )
    compounds, prices = np.arange(state.compounds.stop), np.full(len(limits), 0.5)
    best, best_miss = state.side.copy(), (np.inf, np.inf)
    for number in range(rounds):
        values, gap = state.limited_divergences(), target - state.compound_divergence()
        miss = (math.fsum(np.maximum(values - limits, 0)), abs(gap))
        if miss < best_miss:
            best, best_miss = state.side.copy(), miss
        if miss < (0, _CLOSE_ENOUGH):
            break
        if number and number % (rounds // 5 + 1) == 0:
            logger.info("Round %d of %d: compound divergence %.3f", number, rounds, target - gap)
        prices = (prices * np.where(values > _AIM * limits, _PRICE_STEP, 1 / _PRICE_STEP)).clip(0.01, 1000)
        strain = np.minimum(values / np.maximum(limits, 1e-6), 3)
        # The exponent 0.1 rewards only the last few rows that take a compound out of train. Until late, a
        # smoother one leads there, and noise on each compound's worth moves whole families of rows at once.
        heat = max(1 - number / (rounds * _EXPLORATION), 0)
        noise = _NOISE * heat * (2 * uniform(compounds, seed, "noise", number // len(_EXCHANGES)) - 1)
        plan = _Round(
            exponent=ATOM_EXPONENT if heat else COMPOUND_EXPONENT,
            compound_worth=np.sign(gap) * (1 + noise),
            prices=prices * strain * strain,
            share=min(_FIRST_BATCH * np.sqrt(1 - number / rounds), abs(gap) + miss[0]),
            seed=(seed, number),
        )
        _play(state, plan, *exchanges[number % len(exchanges)])
    state.reset(best)


def search(state: State, target: float, seed: int) -> Sides:
    """The sides that bring the compound divergence nearest to `target` within the state's limits."""
    at_random = state.limited_divergences()
    _anneal(state, state.limits, target, seed)
    reached = state.limited_divergences()
    if (reached > state.limits).any():
        # A limit that cannot be met has taken all the effort. Do no worse on it than a random split does.
        logger.info("A bound is out of reach. Searching again with a looser one.")
        looser = np.where(reached > state.limits, np.maximum(reached, at_random), state.limits)
        _anneal(state, looser, target, seed)
    return state.side
