"""Self-attention over packed sequences."""

from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional

from domainlens.models.architectures.operations.dropout import Dropout
from domainlens.models.architectures.operations.packing import Batch, Bucket

# Finite, so that a padded row with no key in sight yields no NaN.
OUT_OF_SIGHT = -1e30
QUERY_BLOCK = 128


@dataclass(frozen=True)
class Sight:
    """Which keys a query attends to."""

    causal: bool = False
    window: int | None = None  # this many on each side

    def within(self, length: int) -> "Sight":
        return Sight(self.causal, self.window if self.window and self.window < length - 1 else None)


EVERYTHING = Sight()


def attend(
    qkv: Tensor, batch: Batch, heads: int, dropout: Dropout | None, sight: Sight = EVERYTHING
) -> Tensor:
    """From (rows, 3 x width) queries, keys and values to (rows, width)."""
    filler = len(qkv) - batch.rows
    if not dropout and _has_flash(qkv, heads):
        outputs = [attend_flash(qkv[: batch.rows], batch, heads, sight)]
    else:
        sizes = [bucket.rows for bucket in batch.buckets]
        parts = qkv.split([*sizes, filler]) if filler or len(sizes) > 1 else [qkv]
        outputs = [
            _attend_bucket(part, bucket, heads, dropout, sight.within(bucket.length))
            for part, bucket in zip(parts, batch.buckets, strict=False)
        ]
    if filler:
        outputs.append(qkv.new_zeros(filler, qkv.shape[1] // 3))
    return torch.cat(outputs) if len(outputs) > 1 else outputs[0]


def _has_flash(qkv: Tensor, heads: int) -> bool:
    return (
        qkv.is_cuda
        and qkv.dtype == torch.bfloat16
        and qkv.shape[1] // (3 * heads) <= 128
        and torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(qkv.device) >= (8, 0)
    )


def attend_flash(qkv: Tensor, batch: Batch, heads: int, sight: Sight) -> Tensor:
    """Variable-length flash attention, which has no dropout."""
    from torch.nn.attention.varlen import varlen_attn

    split = qkv.view(len(qkv), 3, heads, -1)
    size = split.shape[-1]
    # The kernel takes head sizes in multiples of 8; zeros change no score.
    query, key, value = (functional.pad(split, (0, -size % 8)) if size % 8 else split).unbind(1)
    before = sight.window or -1
    output = varlen_attn(
        query,
        key,
        value,
        batch.bounds,
        batch.bounds,
        batch.longest,
        batch.longest,
        scale=size**-0.5,
        window_size=(before, 0 if sight.causal else before),
    )
    assert isinstance(output, Tensor)
    return output[..., :size].reshape(len(qkv), -1)


@lru_cache(maxsize=32)
def _sight_bias(sight: Sight, length: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    places = torch.arange(length, device=device)
    behind = places[:, None] - places
    hidden = (behind.abs() > (sight.window or length)) | ((behind < 0) & sight.causal)
    return torch.where(hidden, OUT_OF_SIGHT, 0).to(dtype)


def _bias(bucket: Bucket, sight: Sight, like: Tensor) -> Tensor | None:
    """What is added to the scores. A causal query never reaches the padding on its right."""
    bias = None
    if sight != EVERYTHING:
        table = _sight_bias(sight, 1 << (bucket.length - 1).bit_length(), like.dtype, like.device)
        bias = table[: bucket.length, : bucket.length]
    if bucket.padding is not None and not sight.causal:
        padding = torch.where(bucket.padding, OUT_OF_SIGHT, 0).to(like.dtype)
        bias = padding if bias is None else bias + padding
    return bias


def _attend_for_training(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None,
    dropout: Dropout | None,
    sight: Sight,
) -> Tensor:
    """In plain products, whose backward pass on a CPU is several times faster than the fused one's.

    Long sequences go by blocks of queries, each against the keys that it can see.
    """
    query, length = query * query.shape[-1] ** -0.5, query.shape[2]
    value = value * dropout.scale if dropout else value

    def weighted(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None) -> Tensor:
        scores = queries @ keys.transpose(2, 3)
        if bias is not None:
            scores += bias
        weights = scores.softmax(-1)
        return (weights * dropout.mask(weights) if dropout else weights) @ values

    if bias is None or sight == EVERYTHING or length <= QUERY_BLOCK:
        return weighted(query, key, value, bias)
    outputs = []
    for number, queries in enumerate(query.split(QUERY_BLOCK, 2)):
        asking = slice(number * QUERY_BLOCK, (number + 1) * QUERY_BLOCK)
        first = max(0, asking.start - (sight.window or length))
        seen = slice(first, asking.stop + (0 if sight.causal else sight.window or length))
        outputs.append(
            weighted(queries, key[:, :, seen], value[:, :, seen], bias[..., asking, seen])
        )
    return torch.cat(outputs, 2)


def _attend_bucket(
    qkv: Tensor, bucket: Bucket, heads: int, dropout: Dropout | None, sight: Sight
) -> Tensor:
    sequences, length = bucket.sequences, bucket.length
    if bucket.slots is not None:
        qkv = qkv.new_zeros(sequences * length, qkv.shape[1]).index_copy_(0, bucket.slots, qkv)
    grid = qkv.view(sequences, length, 3, heads, -1).permute(2, 0, 3, 1, 4)
    if qkv.device.type == "cpu" and torch.is_grad_enabled():
        query, key, value = grid.contiguous().unbind()
        output = _attend_for_training(query, key, value, _bias(bucket, sight, qkv), dropout, sight)
    else:
        query, key, value = grid.unbind()
        plain_causal = sight == Sight(causal=True)
        output = functional.scaled_dot_product_attention(
            query,
            key,
            value,
            attn_mask=None if plain_causal else _bias(bucket, sight, qkv),
            dropout_p=dropout.rate if dropout else 0.0,
            is_causal=plain_causal,
        )
    output = output.transpose(1, 2).reshape(sequences * length, -1)
    return output if bucket.slots is None else output.index_select(0, bucket.slots)
