"""Multi-head attention, with optional relative positions, and the masks of packed rows."""

from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from compozoo.models.layers.affine import blend, match
from compozoo.models.layers.alignment import masked_softmax
from compozoo.models.layers.dense import Init, linear
from compozoo.models.layers.noise import Noise

Heads = Float[Array, "batch heads length size"]


class KeyValues(NamedTuple):
    keys: Heads
    values: Heads

    def empty(self, length: int) -> "KeyValues":
        """A cache with the rows and heads of this one, and room for `length` steps."""
        zeros = jnp.zeros((*self.keys.shape[:2], length, self.keys.shape[3]), self.keys.dtype)
        return KeyValues(zeros, zeros)

    def write(self, new: "KeyValues", position: Int[Array, ""]) -> "KeyValues":
        """This cache with one step's keys and values in place."""
        return jax.tree.map(
            lambda old, x: jax.lax.dynamic_update_slice_in_dim(old, x, position, 2), self, new
        )


class Segments(NamedTuple):
    """Which example of its row each token belongs to, and its place in it. Padding comes last."""

    ids: Int[Array, "batch length"]
    positions: Int[Array, "batch length"]

    @classmethod
    def of(cls, tokens: Int[Array, "batch length"], end_token: int) -> "Segments":
        starts = jnp.pad(tokens[:, :-1] == end_token, ((0, 0), (1, 0)))
        index = jnp.arange(tokens.shape[1])
        return cls(starts.cumsum(1), index - jax.lax.cummax(jnp.where(starts, index, 0), axis=1))

    def sees(self, other: "Segments", *, causal: bool = False) -> Bool[Array, "batch 1 length other"]:
        same = (self.ids[:, :, None] == other.ids[:, None, :])[:, None]
        return jnp.tril(same) if causal else same


def sinusoids(positions: Int[Array, "*shape"], width: int) -> Float[Array, "*shape width"]:
    """Sines and cosines, interleaved."""
    angles = positions[..., None] * 10000.0 ** (-jnp.arange(0, width, 2) / width)
    return jnp.stack([jnp.sin(angles), jnp.cos(angles)], -1).reshape(*positions.shape, -1)[..., :width]


def _has_fused_kernel(queries: Heads, keys: Heads) -> bool:
    """cuDNN's flash attention needs bfloat16, an Ampere card or later, and certain sizes."""
    device, size = jax.local_devices()[0], queries.shape[-1]
    if device.platform != "gpu" or "nvidia" not in device.device_kind.lower():
        return False
    fits = size % 8 == 0 and size <= 128 and queries.shape[2] % 2 == keys.shape[2] % 2 == 0
    return fits and queries.dtype == jnp.bfloat16 and float(device.compute_capability) >= 8


def fused_attention(
    queries: Heads, memory: KeyValues, allowed: Array, implementation: Literal["xla", "cudnn"]
) -> Heads:
    query, key, value = (heads.swapaxes(1, 2) for heads in (queries, *memory))
    mask = jnp.broadcast_to(allowed, (len(query), 1, query.shape[1], key.shape[1]))
    mixed = jax.nn.dot_product_attention(
        query, key, value, mask=mask, scale=1.0, implementation=implementation
    )
    return mixed.swapaxes(1, 2)


def attend(
    queries: Heads,
    memory: KeyValues,
    allowed: Bool[Array, "#batch 1 #queries keys"],
    noise: Noise,
    dropout: float = 0.0,
    bias: Float[Array, "#batch heads queries keys"] | None = None,
) -> tuple[Heads, Float[Array, "batch heads queries keys"]]:
    """The mixed values and the weights. Scores are not scaled here: scale the queries."""
    scores = match(queries, memory.keys)
    weights = masked_softmax(scores if bias is None else scores + bias, allowed)
    if bias is None and not (noise.active and dropout) and _has_fused_kernel(queries, memory.keys):
        return fused_attention(queries, memory, allowed, "cudnn"), weights
    return blend(noise.dropout(weights, dropout), memory.values), weights


class RelativePositions(nnx.Module):
    """Transformer-XL's scores, (q + u) . k + (q + v) . W P(j - i), for signed and unclipped distances."""

    def __init__(self, width: int, heads: int, rngs: nnx.Rngs) -> None:
        self.project = linear(width, width, rngs, bias=False)
        self.content_bias = nnx.Param(jnp.zeros((heads, 1, width // heads)))
        self.position_bias = nnx.Param(jnp.zeros((heads, 1, width // heads)))

    def __call__(
        self, queries: Heads, keys: int, first: Int[Array, ""] | int
    ) -> Float[Array, "b h queries keys"]:
        """The position term, for queries at `first` and after."""
        rows, heads, count, size = queries.shape
        span = count + keys - 1
        distances = jnp.arange(span) - (first + count - 1)
        codes = self.project(sinusoids(distances, heads * size).astype(queries.dtype)).reshape(
            span, heads, size
        )
        scores = jnp.einsum("bhqs,dhs->bhqd", queries + self.position_bias[...], codes)
        if count == 1:
            return scores
        # Query i needs the columns from count - 1 - i on. Rows one shorter line them up, with no gather.
        skewed = scores.reshape(rows, heads, -1)[..., count - 1 : count - 1 + count * (span - 1)]
        return skewed.reshape(rows, heads, count, span - 1)[..., :keys]


class Attention(nnx.Module):
    """Scaled dot-product attention. Keys and values are made apart from it, so that they can be cached."""

    def __init__(
        self,
        width: int,
        heads: int,
        rngs: nnx.Rngs,
        *,
        dropout: float,
        bias: bool = False,
        relative: bool = False,
    ) -> None:
        self.heads, self.dropout = heads, dropout
        # Csordás et al.'s relative attention keeps PyTorch's default weights, and their results rest on it.
        init: Init = "torch" if relative else "glorot"
        self.query, self.key, self.value, self.output = (
            linear(width, width, rngs, init, bias=bias) for _ in range(4)
        )
        self.relative = RelativePositions(width, heads, rngs) if relative else None

    def _split(self, x: Float[Array, "batch length width"]) -> Heads:
        return x.reshape(*x.shape[:2], self.heads, -1).swapaxes(1, 2)

    def memorize(self, x: Float[Array, "batch length width"]) -> KeyValues:
        return KeyValues(self._split(self.key(x)), self._split(self.value(x)))

    def __call__(
        self,
        x: Float[Array, "batch queries width"],
        memory: KeyValues,
        allowed: Bool[Array, "#batch 1 #queries keys"],
        noise: Noise,
        first: Int[Array, ""] | int = 0,
    ) -> tuple[Float[Array, "batch queries width"], Float[Array, "batch heads queries keys"]]:
        queries, bias = self._split(self.query(x)), None
        scale = queries.shape[-1] ** -0.5
        if self.relative is not None:
            bias = scale * self.relative(queries, memory.keys.shape[2], first)
            queries = queries + self.relative.content_bias[...]
        mixed, weights = attend(queries * scale, memory, allowed, noise, self.dropout, bias)
        return self.output(mixed.swapaxes(1, 2).reshape(x.shape)), weights
