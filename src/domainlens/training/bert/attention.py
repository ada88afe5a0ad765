"""Self-attention over packed sequences."""

import torch
from torch import Tensor
from torch.nn import functional

from domainlens.training.bert.batch import Batch, Bucket
from domainlens.training.engine.operations import Dropout


def attend(qkv: Tensor, batch: Batch, heads: int, dropout: Dropout | None) -> Tensor:
    """From (rows, 3 x width) queries, keys and values to (rows, width)."""
    filler = len(qkv) - batch.rows
    *parts, _ = qkv.split([*(bucket.rows for bucket in batch.buckets), filler])
    if _has_flash(qkv, heads):
        outputs = [attend_flash(qkv[: batch.rows], batch, heads, dropout.share if dropout else 0.0)]
    else:
        outputs = [
            _attend_bucket(part, bucket, heads, dropout)
            for part, bucket in zip(parts, batch.buckets, strict=True)
        ]
    return torch.cat([*outputs, qkv.new_zeros(filler, qkv.shape[1] // 3)])


def _has_flash(qkv: Tensor, heads: int) -> bool:
    return (
        qkv.is_cuda
        and qkv.dtype == torch.bfloat16
        and qkv.shape[1] // (3 * heads) <= 128
        and torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(qkv.device) >= (8, 0)
    )


def attend_flash(qkv: Tensor, batch: Batch, heads: int, share: float) -> Tensor:
    """Variable-length flash attention. The public wrapper has no dropout, hence the operator."""
    split = qkv.view(len(qkv), 3, heads, -1)
    size = split.shape[-1]
    # The kernel takes head sizes in multiples of 8; zeros change no score.
    query, key, value = (functional.pad(split, (0, -size % 8)) if size % 8 else split).unbind(1)
    lengths = (batch.bounds, batch.bounds, batch.longest, batch.longest)
    output: Tensor = torch.ops.aten._flash_attention_forward(
        query, key, value, *lengths, share, False, False, scale=size**-0.5
    )[0]
    return output[..., :size].reshape(len(qkv), -1)


def _attend_bucket(qkv: Tensor, bucket: Bucket, heads: int, dropout: Dropout | None) -> Tensor:
    sequences, length = bucket.sequences, bucket.length
    if bucket.slots is not None:
        qkv = qkv.new_zeros(sequences * length, qkv.shape[1]).index_copy_(0, bucket.slots, qkv)
    grid = qkv.view(sequences, length, 3, heads, -1).permute(2, 0, 3, 1, 4)
    if qkv.device.type == "cpu" and torch.is_grad_enabled():
        query, key, value = grid.contiguous().unbind()
        scores = (query * query.shape[-1] ** -0.5) @ key.transpose(2, 3)
        if bucket.padding is not None:
            scores += torch.where(bucket.padding, -torch.inf, 0).to(scores.dtype)
        weights = scores.softmax(-1)
        if dropout:
            weights, value = weights * dropout.mask(weights), value * dropout.scale
        output = weights @ value
    else:
        query, key, value = grid.unbind()
        output = functional.scaled_dot_product_attention(
            query,
            key,
            value,
            attn_mask=None if bucket.padding is None else ~bucket.padding,
            dropout_p=dropout.share if dropout else 0.0,
        )
    output = output.transpose(1, 2).reshape(sequences * length, -1)
    return output if bucket.slots is None else output.index_select(0, bucket.slots)
