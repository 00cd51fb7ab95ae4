"""PCA, LDA and ICA, and their kernel forms, fitted to some people's pixels and applied to others'."""

import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.decomposition import PCA, FastICA, KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from doppel.arrays import Floats, Integers
from doppel.evaluation.data.protocols import SEED, genuine_pairs, impostor_pairs
from doppel.evaluation.roc import Roc

COMPONENTS = 100
_KERNELS = {"linear": "linear", "polynomial": "poly", "RBF": "rbf"}
_GAMMAS = (0.25, 1.0, 4.0)
_FORMS = ("PCA", "LDA", "ICA")
NAMES = (*_FORMS, *(f"K{form}, {kernel}" for form in _FORMS for kernel in _KERNELS))


def fit_subspaces(pixels: Floats, owners: Integers, others: Floats) -> Iterator[tuple[str, Floats]]:
    """For each of ``NAMES``, the coordinates of ``others`` in a space fitted to ``pixels`` alone.

    A kernel form is kernel PCA followed by the linear method, which is the linear method in the kernel's space.
    """
    pixels, others = (normalize(rows - rows.mean(1, keepdims=True)).astype(np.float32) for rows in (pixels, others))
    linear = PCA(_components(owners), svd_solver="covariance_eigh")
    yield from _forms("{}", linear.fit_transform(pixels), owners, linear.transform(others))
    for title, kernel in _KERNELS.items():
        gamma = 1.0 if kernel == "linear" else _best_gamma(kernel, pixels, owners)
        space = _kernel_space(kernel, gamma, owners)
        yield from _forms(f"K{{}}, {title}", space.fit_transform(pixels), owners, space.transform(others))


def subspace_scores(name: str, a: Floats, b: Floats) -> Floats:
    """The cosine of each pair of rows; for ICA the city-block distance, as a cosine cannot see its rotation."""
    a, b = normalize(a), normalize(b)
    return np.asarray(-np.abs(a - b).sum(1) if "ICA" in name else np.einsum("ij,ij->i", a, b))


def _forms(name: str, fitted: Floats, owners: Integers, others: Floats) -> Iterator[tuple[str, Floats]]:
    yield name.format("PCA"), others
    yield name.format("LDA"), _discriminant(fitted, owners).transform(others)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        # Most of the components are nearly Gaussian, so their rotation never settles, and hardly matters.
        independent = FastICA(max_iter=60, random_state=SEED).fit(fitted)
    yield name.format("ICA"), independent.transform(others)


def _discriminant(fitted: Floats, owners: Integers) -> LinearDiscriminantAnalysis:
    return LinearDiscriminantAnalysis().fit(fitted, owners)


def _components(owners: Integers) -> int:
    """Few enough that the scatter within people, which LDA inverts, is well estimated."""
    return int(np.clip((len(owners) - len(set(owners))) // 2, 2, COMPONENTS))


def _kernel_space(kernel: str, gamma: float, owners: Integers) -> KernelPCA:
    return KernelPCA(_components(owners), kernel=kernel, gamma=gamma, degree=2, coef0=1, eigen_solver="dense")


def _best_gamma(kernel: str, pixels: Floats, owners: Integers) -> float:
    """By fitting to half of the fitting people and trying the other half, so that the test has no say."""
    inner = np.isin(owners, np.unique(owners)[::2])
    held, rng = np.flatnonzero(~inner), np.random.default_rng(SEED)
    genuine, impostors = (draw(owners, held, held, 3000, rng) for draw in (genuine_pairs, impostor_pairs))
    a, b = np.concatenate([genuine, impostors]).T

    def error(gamma: float) -> float:
        coordinates = _kernel_space(kernel, gamma, owners[inner]).fit(pixels[inner]).transform(pixels)
        coordinates = _discriminant(coordinates[inner], owners[inner]).transform(coordinates)
        return Roc.of(subspace_scores("LDA", coordinates[a], coordinates[b]), owners[a] == owners[b]).equal_error

    return min(_GAMMAS, key=error)
