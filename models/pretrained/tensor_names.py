"""What the Hugging Face format calls each of our arrays."""

from compozoo.models.pretrained.architecture import Architecture

EMBEDDING, OUTPUT, OUTPUT_BIAS = "embedding/table", "output/table", "output_bias"
_LEAVES = {"kernel": "weight", "scale": "weight", "table": "weight", "bias": "bias"}
_WHOLE = {EMBEDDING: "shared.weight", OUTPUT: "lm_head.weight", OUTPUT_BIAS: "final_logits_bias"}

TIED_COPIES = ("shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight")
"""A file may hold the embedding under any of these names, or under several."""
UNUSED = (
    # The first T5 checkpoints carry this table, which no implementation reads.
    "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight",
    "encoder.version",
    "decoder.version",
)


def is_transposed(name: str) -> bool:
    """PyTorch keeps a linear map as outputs by inputs."""
    return name.endswith("/kernel")


def tensor_name(name: str, architecture: Architecture) -> str:
    """For our `decoder/layers/0/cross_attention/query/kernel` and the like. BART's `model.` is left off."""
    if name in _WHOLE:
        return _WHOLE[name]
    stack, *path, leaf = name.split("/")
    inner = _t5_path(stack, path, architecture.gated) if architecture.family == "t5" else _bart_path(path)
    return f"{stack}.{inner}.{_LEAVES[leaf]}"


def _t5_path(stack: str, path: list[str], gated: bool) -> str:
    if path == ["position_bias"]:
        return "block.0.layer.0.SelfAttention.relative_attention_bias"
    if path == ["final_norm"]:
        return "final_layer_norm"
    _, depth, branch, part = path
    index, module = {
        "self_attention": (0, "SelfAttention"),
        "cross_attention": (1, "EncDecAttention"),
        "feed_forward": (2 if stack == "decoder" else 1, "DenseReluDense"),
    }[branch]
    short = {"expand": "wi_0" if gated else "wi", "gate": "wi_1", "contract": "wo"}.get(part, part[0])
    return f"block.{depth}.layer.{index}." + ("layer_norm" if part == "norm" else f"{module}.{short}")


def _bart_path(path: list[str]) -> str:
    if len(path) == 1:
        return {"positions": "embed_positions", "embedding_norm": "layernorm_embedding"}[path[0]]
    _, depth, branch, part = path
    if branch == "feed_forward":
        return f"layers.{depth}." + {"expand": "fc1", "contract": "fc2", "norm": "final_layer_norm"}[part]
    module = "self_attn" if branch == "self_attention" else "encoder_attn"
    return f"layers.{depth}.{module}" + {"norm": "_layer_norm", "output": ".out_proj"}.get(
        part, f".{part[0]}_proj"
    )


def is_ours(name: str) -> bool:
    """Whether an array is one that we add to a checkpoint: a low-rank update, or the rows of added pieces."""
    return name.endswith(("/lora_a", "/lora_b", "/added"))
