"""The models by name. Nothing is imported until a model is asked for."""

import hashlib
import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

from compozoo.errors import UserError, unknown

if TYPE_CHECKING:
    from compozoo.models.base import Model


class Entry(NamedTuple):
    location: str
    description: str


MODELS = {
    "rnn": Entry("seq2seq.rnn:RNN", "SRN, GRU or LSTM seq2seq, with optional attention and copying"),
    "transformer": Entry(
        "seq2seq.transformer:Transformer", "Transformer: absolute or relative positions, universal, copying"
    ),
    "convs2s": Entry("seq2seq.convs2s:ConvS2S", "Gated convolutions with attention (Gehring et al.)"),
    "evolved-transformer": Entry(
        "seq2seq.evolved:EvolvedTransformer", "Attention and separable convolutions (So et al.)"
    ),
    "nsen": Entry("seq2seq.nsen:NSEN", "Neural Shuffle-Exchange network (Freivalds et al.)"),
    "syntactic-attention": Entry(
        "disentangled.syntactic_attention:SyntacticAttention",
        "Syntax attends, meaning translates (Russin et al.)",
    ),
    "t5": Entry("pretrained.t5:T5", "T5, T5 v1.1 and Flan-T5, from a checkpoint or from scratch"),
    "bart": Entry("pretrained.bart:Bart", "BART, from a checkpoint or from scratch"),
    "cgps": Entry("disentangled.cgps:CGPS", "Noisy primitive and function embeddings (Li et al.)"),
    "equivariant": Entry(
        "disentangled.equivariant:Equivariant", "An LSTM equivariant to rotating word classes (Gordon et al.)"
    ),
    "lexicon": Entry(
        "disentangled.lexicon:LexiconLSTM", "An LSTM that translates through a lexicon (Akyürek & Andreas)"
    ),
    "dangle": Entry("disentangled.dangle:Dangle", "Encodes the source anew for each token (Zheng & Lapata)"),
    "meta-seq2seq": Entry("meta.meta_seq2seq:MetaSeq2Seq", "Looks words up in support pairs (Lake)"),
    "mlc": Entry("meta.mlc:MLC", "A Transformer meta-trained to learn from study pairs (Lake & Baroni)"),
    "maml": Entry("meta.maml:MAML", "Similarity-driven MAML around any seq2seq model (Conklin et al.)"),
    "am-parser": Entry(
        "structured.am_parser.network:AMParser", "Supertags and arcs, decoded into a typed, projective graph"
    ),
    "tagger": Entry("structured.tagger:Tagger", "A graph as five tags per word (Ontañón et al.)"),
    "edge-transformer": Entry(
        "structured.edge_transformer:EdgeTransformer",
        "A tagger with a state per pair of words (Bergen et al.)",
    ),
    "qcfg": Entry("structured.qcfg.model:QCFG", "An induced quasi-synchronous grammar (after NQG and CSL)"),
}
# Entries of `data.augment` that need a model, and so cannot live in `data_pipelines.augmenters`.
MODEL_AUGMENTERS = {"csl": "structured.qcfg.sampling:GrammarSamples"}


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise UserError(f"The model file {path} does not exist.")
    name = f"compozoo_user_{hashlib.sha256(bytes(path.resolve()) + path.read_bytes()).hexdigest()[:12]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def settled_name(name: str) -> str:
    """`name`, with a model's file made absolute so that a run loads from any folder."""
    file, _, attribute = name.rpartition(":")
    return f"{Path(file).resolve()}:{attribute}" if file.endswith(".py") else name


def model_type(name: str) -> type["Model"]:
    """The class for a registered name, for `file.py:Class`, or for `package.module:Class`."""
    from compozoo.models.base import Model

    location = f"compozoo.models.{MODELS[name].location}" if name in MODELS else name
    home, colon, attribute = location.rpartition(":")
    if not colon or not home:
        raise unknown("model", name, MODELS, "See `compozoo list models`, or name your own as file.py:Class.")
    try:
        module = _import_file(Path(home)) if home.endswith(".py") else importlib.import_module(home)
    except (ImportError, SyntaxError) as error:
        raise UserError(f"Cannot import the model {name}: {error}.") from error
    classes = {key: v for key, v in vars(module).items() if isinstance(v, type) and issubclass(v, Model)}
    if attribute not in classes:
        raise unknown(f"model class in {home}:", attribute, classes)
    return classes[attribute]
