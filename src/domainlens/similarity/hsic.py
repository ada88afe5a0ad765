"""The dependence that CKA normalises: linear HSIC, up to a factor that cancels."""

import numpy as np

from domainlens.errors import InputError
from domainlens.similarity.arrays import Array

NO_STRUCTURE = 1e-10


def hsic(cross: Array, traces: float, diagonals: float, rows: int, debiased: bool = True) -> float:
    """`cross` is X'Y about the means. Of the two sides' Gram matrices, `traces` is the product of
    the traces and `diagonals` the dot product of the diagonals."""
    if debiased and rows < 4:
        raise InputError(f"{rows} rows are too few for debiased CKA; give at least 4")
    value = np.einsum("ij,ij->", cross, cross)
    if debiased:
        value += traces / ((rows - 1) * (rows - 2))
        value -= diagonals * rows / (rows - 2)
    return float(value)


def own_hsic(
    scatter: Array, trace: float, diagonals: float, rows: int, debiased: bool = True
) -> float:
    """Of a side with itself."""
    value = hsic(scatter, trace * trace, diagonals, rows, debiased)
    if value / diagonals < NO_STRUCTURE:
        raise InputError("one side has no structure beyond single rows; use debiased=False")
    return value
