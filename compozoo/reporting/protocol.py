"""What must hold before runs are averaged, and what a reader must be told about them."""

import json
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from compozoo.config.recipes import Tree, flatten, recipe_files
from compozoo.errors import UserError
from compozoo.reporting.records import Record


def _last_part(run: str) -> str:
    from compozoo.models.pretrained import hub

    return hub.settled(run) if run.startswith(hub.PREFIX) else f"./{PurePath(run).name}"


def comparable_settings(settings: Mapping[str, Any]) -> Tree:
    from compozoo.config.resolve import is_incidental
    from compozoo.runs.record import without_folders

    flat = flatten(settings)
    # A recipe may name a run by a relative path, of which the record keeps the last part.
    runs = {key: _last_part(flat[key]) for key in ("init_from", "decode.fallback") if flat.get(key)}
    flat = without_folders(flat | runs)
    return {key: v for key, v in flat.items() if key not in ("seed", "data.name") and not is_incidental(key)}


def _with_defaults(config: Tree) -> Tree:
    """An older record lacks the keys added since. A user's model is not imported to learn its defaults."""
    from compozoo.config.resolve import validate
    from compozoo.models.registry import MODELS

    try:
        return validate(config).model_dump(mode="json") if config["model"]["name"] in MODELS else config
    except UserError:
        return config


def changed_settings(old: Tree, new: Tree) -> dict[str, tuple[Any, Any]]:
    """How two saved configs differ, the seed, the data's name and incidental settings aside."""
    before, after = comparable_settings(_with_defaults(old)), comparable_settings(_with_defaults(new))
    pairs = {key: (before.get(key), after.get(key)) for key in before | after}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}


def as_text(value: Any) -> str:
    """A value as it would follow `key=` on the command line."""
    return value if isinstance(value, str) else json.dumps(value, default=str)


def describe_changes(changes: Mapping[str, tuple[Any, Any]]) -> str:
    return ", ".join(f"{key}={as_text(new)} (not {as_text(old)})" for key, (old, new) in changes.items())


def departures(record: Record) -> str:
    """How a run differs from the shipped recipe whose name it bears; empty if it does not."""
    if record.recipe not in recipe_files():
        return ""
    from compozoo.config.resolve import load_config

    return describe_changes(
        changed_settings(load_config(record.recipe).model_dump(mode="json"), record.config)
    )


def _data_identity(record: Record) -> Any:
    """What all seeds share. The seed divides a single file, and picks a dev split cut from train."""
    splits = record.data_hashes
    named_like_a_file = record.data.startswith("./") and PurePath(record.data).suffix[1:].isalpha()
    if record.split_by_seed or named_like_a_file:  # an older record has only the name to go by
        return record.data, {name: split["rows"] for name, split in splits.items()}
    return record.data, splits[record.split] if record.config["data"]["dev_fraction"] else splits


def check_cell(records: Sequence[Record]) -> None:
    """Refuse runs that are not distinct seeds of one config on one data set."""
    by_seed: dict[int, Record] = {}
    for record in records:
        first, twin = records[0], by_seed.setdefault(record.seed, record)
        if twin is not record:
            raise UserError(
                f"Repeated run: {twin.path} and {record.path} are both seed {record.seed}. Remove one."
            )
        if record.config_hash != first.config_hash and (
            changes := changed_settings(first.config, record.config)
        ):
            raise UserError(
                f"Mixed configs in one cell: unlike {first.path}, {record.path} has "
                f"{describe_changes(changes)}. Remove one, or run it again."
            )
        if _data_identity(record) != _data_identity(first):
            raise UserError(
                f"Mixed data in one cell: {first.path} and {record.path} did not read the same rows."
            )
