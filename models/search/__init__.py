"""Greedy and beam search, written once against `encode`, `init_cache` and `decode_step`."""

from compozoo.models.search.driver import search
from compozoo.models.search.state import DecodeConfig

__all__ = ["DecodeConfig", "search"]
