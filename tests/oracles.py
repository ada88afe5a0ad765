"""Textbook versions of the measures, from thin SVDs of the rows in float64."""

import numpy as np
import scipy.linalg
import scipy.spatial


def centred(x):
    x = np.asarray(x, np.float64)
    return x - x.mean(0)


def basis(x):
    return scipy.linalg.orth(centred(x), rcond=1e-10)


def correlations(x, y):
    return np.linalg.svd(basis(x).T @ basis(y), compute_uv=False)


def principal(x, keep):
    left, values, _ = np.linalg.svd(centred(x), full_matrices=False)
    if isinstance(keep, float):
        keep = int(np.argmax(np.cumsum(values**2) >= keep * (values**2).sum())) + 1
    return left[:, :keep] * values[:keep]


def svcca(x, y, keep=0.99, subset=slice(None)):
    return correlations(principal(x, keep)[subset], principal(y, keep)[subset]).mean()


def cca(x, y):
    return correlations(x, y).mean()


def pwcca(x, y):
    left, values, _ = np.linalg.svd(basis(x).T @ basis(y), full_matrices=False)
    weights = np.abs((basis(x) @ left).T @ centred(x)).sum(1)
    return weights @ values / weights.sum()


def cka(x, y, debiased=True):
    import torch
    from ckatorch import cka_base

    return cka_base(*(torch.tensor(centred(side)) for side in (x, y)), unbiased=debiased).item()


def procrustes(x, y):
    x, y = centred(x), centred(y)
    return scipy.linalg.svdvals(x.T @ y).sum() / np.linalg.norm(x) / np.linalg.norm(y)


def knn(x, y, k=10, groups=None):
    groups = np.arange(len(x)) if groups is None else np.asarray(groups)
    lists = []
    for side in (x, y):
        distances = scipy.spatial.distance.cdist(centred(side), centred(side), "cosine")
        distances[groups[:, None] == groups] = np.inf
        lists.append(np.argsort(distances, axis=1, kind="stable")[:, :k])
    return np.mean([len(set(a) & set(b)) for a, b in zip(*lists, strict=True)]) / k


ORACLES = {oracle.__name__: oracle for oracle in (svcca, cca, pwcca, cka, procrustes)}


def related(seed=0, rows=400, widths=(12, 9), strength=1):
    draw = np.random.default_rng(seed)
    shared = strength * draw.standard_normal((rows, 6))
    return tuple(
        shared @ draw.standard_normal((6, width)) + draw.standard_normal((rows, width)) + 3
        for width in widths
    )


def conditioned(x, condition, seed=0):
    """The same span, with singular values spread over `condition`."""
    width = x.shape[1]
    turn = np.linalg.qr(np.random.default_rng(seed).standard_normal((width, width)))[0]
    return basis(x) * np.geomspace(1, 1 / condition, width) @ turn * np.sqrt(len(x))
