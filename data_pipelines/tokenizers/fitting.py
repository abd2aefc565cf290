"""Which tokenizers a run uses: its recipe's, its benchmark's, its ancestor's, or those that suit its data."""

import json
import logging
from collections.abc import Sequence
from typing import Any

from compozoo import registry
from compozoo.data_pipelines.examples import Benchmark, Example, normalize
from compozoo.data_pipelines.tokenizers import TOKENIZERS, Tokenizer
from compozoo.data_pipelines.tokenizers.pair import Tokenizers, blame
from compozoo.data_pipelines.tokenizers.plain import Whitespace
from compozoo.errors import UserError, unknown

logger = logging.getLogger(__name__)


def fit_tokenizers(
    benchmark: Benchmark,
    named: tuple[Tokenizer | None, Tokenizer | None] = (None, None),
    ancestor: Tokenizers | None = None,
    has_codecs: bool = False,
) -> Tokenizers:
    """Fitted on train, and on nothing else.

    Args:
        named: What the recipe names for the sources and for the targets.
        ancestor: Those of the run whose weights training starts from. They are kept, so that its tokens keep
            their meaning. Only `whitespace` gives way, since its words are those of any other tokenizer too.
        has_codecs: Whether the model reads the targets as structures.
    """
    source, target = (tokenizer or _declared(benchmark) for tokenizer in named)
    if ancestor is None and type(source) is type(target) is Whitespace:
        return Tokenizers()
    sources, targets = (_distinct(benchmark["train"], side) for side in ("source", "target"))
    if source is None or target is None:
        from compozoo.data_pipelines.tokenizers.choosing import choose

        suited = choose(sources, targets, has_codecs)
        source, target = source or suited[0], target or suited[1]
    ancestor = ancestor or Tokenizers()
    return Tokenizers(
        _kept(ancestor.source, named[0]) or _fitted(source, sources, targets),
        _kept(ancestor.target, named[1]) or _fitted(target, targets, sources),
    )


def _declared(benchmark: Benchmark) -> Tokenizer | None:
    if benchmark.tokenizer is None:
        return None
    if benchmark.tokenizer not in TOKENIZERS:
        hint = f"A benchmark can declare {', '.join(TOKENIZERS)}. Name one of your own in data.tokenizer."
        raise unknown(f"tokenizer of {benchmark.name}:", benchmark.tokenizer, TOKENIZERS, hint)
    return TOKENIZERS.load(benchmark.tokenizer)()


def _distinct(rows: Sequence[Example], side: str) -> list[str]:
    return list(dict.fromkeys(normalize(str(getattr(row, side))) for row in rows))


def _fitted(tokenizer: Tokenizer, texts: Sequence[str], other_side: Sequence[str]) -> Tokenizer:
    with blame(tokenizer):
        # Through JSON, so that it is the same in training as once it has been loaded.
        return tokenizer.with_learned(json.loads(json.dumps(tokenizer.learn(texts, other_side))))


def _kept(inherited: Tokenizer, named: Tokenizer | None) -> Tokenizer | None:
    """A user's own must be named again, so that the new run keeps a copy of its code."""

    def identity(tokenizer: Tokenizer) -> dict[str, Any]:
        return tokenizer.model_dump() | {"name": registry.without_folder(tokenizer.name)}

    if type(inherited) is Whitespace:
        return None
    is_shipped = inherited.name in TOKENIZERS
    if (named is None and is_shipped) or (named and identity(named) == identity(inherited)):
        return inherited
    advice = "Leave data.tokenizer unset." if is_shipped else "Name it in data.tokenizer."
    raise UserError(
        f"The weights to start from were trained with the tokenizer {registry.short_name(inherited.name)}, "
        f"which must stay as it was. {advice}"
    )


def log_tokenizers(tokenizers: Tokenizers, row: Example) -> None:
    """Show what becomes of a row, unless it is only split at spaces."""
    spaced = tokenizers.spaced(row)
    for side in ("source", "target"):
        tokenizer, text = getattr(tokenizers, side), getattr(spaced, side)
        if type(tokenizer) is not Whitespace:
            logger.info(
                "%ss are split by %s, as in: %s", side, registry.short_name(tokenizer.name), text[:100]
            )
