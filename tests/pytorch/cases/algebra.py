"""Products, solvers and factorisations."""

from typing import Any

import torch
from torch import linalg

from .inputs import const, definite, r, rank_two, regular
from .recording import op


def eigenvectors(a: Any) -> Any:
    """With reel's choice of signs."""
    vectors = linalg.eigh(a).eigenvectors
    return vectors * vectors.gather(-2, vectors.abs().argmax(-2, keepdim=True)).sign()


def sqrtm(a: Any) -> Any:
    u, values, vh = linalg.svd(a)
    return u * values.sqrt().unsqueeze(-2) @ vh


def lstsq(a: Any, b: Any) -> Any:
    return linalg.lstsq(a, b, driver="gelsd").solution


def linear_algebra() -> None:
    op("matmul", torch.matmul, r(2, 3), r(3, 4))
    op("matmul_batches", torch.matmul, r(2, 1, 2, 3), r(3, 3, 2))
    op("matmul_vector_left", torch.matmul, r(3), r(2, 3, 2))
    op("matmul_vector_right", torch.matmul, r(2, 2, 3), r(3))
    op("matmul_vectors", torch.matmul, r(3), r(3))
    op("dot", torch.dot, r(4), r(4))
    op("outer", torch.outer, r(2), r(3))
    op("norm", linalg.vector_norm, r(2, 3))
    op("norm_axes", lambda a: linalg.vector_norm(a, 2, (0, 2), True), r(2, 3, 2))
    op("trace", torch.trace, r(3, 4))
    op("diagonal", torch.diagonal, r(2, 3, 2))
    op("diagonal_options", lambda a: a.diagonal(-1, 2, 0), r(3, 2, 3))
    op("tril", lambda a: a.tril(-1), r(2, 3, 2))
    op("triu", torch.triu, r(3, 4))
    op("solve", linalg.solve, regular(2, 1, 3, 3), r(2, 3, 2))
    op("solve_vector", linalg.solve, regular(2, 3, 3), r(3))
    op("solve_vectors", linalg.solve, regular(3, 3, 3), r(3, 3))
    op("inverse", linalg.inv, regular(2, 4, 4))
    op("det", linalg.det, regular(2, 4, 4))
    op("logdet", torch.logdet, regular(2, 3, 3))
    op("slogdet", lambda a: linalg.slogdet(a).logabsdet, regular(4, 4))
    op("slogdet_sign", lambda a: linalg.slogdet(a).sign, const(r(6, 2, 2)))
    op("cholesky", linalg.cholesky, definite(2, 4, 4))
    op("eigvalsh", linalg.eigvalsh, const(definite(2, 4, 4)))
    op("eigh_values", lambda a: linalg.eigh(a).eigenvalues, const(definite(4, 4)))
    op("eigh_vectors", eigenvectors, const(definite(2, 4, 4)))
    op("sqrtm", sqrtm, const(definite(2, 4, 4)))
    op("pinv_tall", linalg.pinv, const(r(2, 5, 3)))
    op("pinv_deficient", linalg.pinv, const(rank_two(4, 5)))
    op("lstsq_tall", lstsq, const(r(2, 5, 3)), const(r(2, 5, 2)))
    op("lstsq_wide", lstsq, const(r(2, 4)), const(r(2)))
    op("lstsq_deficient", lstsq, const(rank_two(5, 4)), const(r(5)))
