"""COGS (Kim & Linzen 2020)."""

from functools import partial

from compozoo.data_pipelines.benchmarks.layouts import read_tsv
from compozoo.data_pipelines.examples import Benchmark

SPLITS = ("train", "dev", "test", "gen")
GROUPS = {
    "lexical": (
        "subj_to_obj_common",
        "subj_to_obj_proper",
        "obj_to_subj_common",
        "obj_to_subj_proper",
        "prim_to_subj_common",
        "prim_to_subj_proper",
        "prim_to_obj_common",
        "prim_to_obj_proper",
        "prim_to_inf_arg",
        "active_to_passive",
        "passive_to_active",
        "obj_omitted_transitive_to_transitive",
        "unacc_to_transitive",
        "do_dative_to_pp_dative",
        "pp_dative_to_do_dative",
        "only_seen_as_transitive_subj_as_unacc_subj",
        "only_seen_as_unacc_subj_as_obj_omitted_transitive_subj",
        "only_seen_as_unacc_subj_as_unerg_subj",
    ),
    "structural": ("obj_pp_to_subj_pp", "cp_recursion", "pp_recursion"),
}
# A variable is a word's position. The range is a round number, so that it says nothing of the gen set.
VARIABLES = tuple(str(position) for position in range(100))


def load() -> Benchmark:
    loaders = {split: partial(read_tsv, f"cogs/{split}.tsv") for split in SPLITS}
    return Benchmark("cogs", loaders, groups=GROUPS, notation=VARIABLES)
