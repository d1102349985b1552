"""Optimal transport between laws of the response given x, at the cost (y - y')^2.

The functions take two `NormalMixture` laws, or two models with the rows to compare them on.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wmlr import _core
from wmlr._columns import Floats
from wmlr._errors import InputError
from wmlr._model import Model
from wmlr._options import naming_arguments, refusal
from wmlr._sources import Data, Reader

__all__ = [
    "NormalMixture",
    "SoftmaxError",
    "SoftmaxPotential",
    "conditional_laws",
    "optimal_potential",
    "softmax_error",
    "transport_map",
    "wasserstein_distance",
]


class NormalMixture(NamedTuple):
    """What a model says of the response at one x. The weights are scaled to sum to 1."""

    weights: ArrayLike
    means: ArrayLike
    sigmas: ArrayLike


class SoftmaxPotential(NamedTuple):
    """The paper's potential at one x, where a scale of 2 sigma^2 matches `optimal_potential`.

    phi(y) = scale * (L(plus) - L(minus)), with L(m) = log sum_i exp(-(y - m_i)^2 / 2 sigma^2).
    """

    plus: ArrayLike
    minus: ArrayLike
    sigma: float = 1
    scale: float = 1

    def value(self, y: ArrayLike) -> Floats:
        """phi at each y."""
        return _at_each(self._checked().value, y)

    def slope(self, y: ArrayLike) -> Floats:
        """The derivative of phi at each y."""
        return _at_each(self._checked().slope, y)

    def c_transform(self, y: ArrayLike) -> Floats:
        """The maximum over y' of phi(y') - (y - y')^2, at each y."""
        return _at_each(self._checked().c_transform, y)

    def _checked(self) -> _core.SoftmaxPotential:
        return _core.SoftmaxPotential(
            _vector("plus", self.plus),
            _vector("minus", self.minus),
            _number("sigma", self.sigma),
            _number("scale", self.scale),
        )


class SoftmaxError(NamedTuple):
    """Errors of the softmax potential, for y drawn from the first mixture."""

    classification: float
    """The chance that the likeliest class of y is wrong."""
    map: float
    """The root mean square of y - phi'(y) / 2 - T(y)."""
    potential: float
    """That of phi minus the optimal potential, after the best constant."""


@naming_arguments()
def conditional_laws(model: Model, data: Data) -> list[NormalMixture | None]:
    """The model's law at each row, or None where a predictor is missing."""
    rows = _rows(data, model)
    laws = zip(*_core.conditional_laws(model._fit.model, rows), strict=True)
    return [None if np.isnan(law[0][0]) else NormalMixture(*law) for law in laws]


@naming_arguments()
def transport_map(
    source: NormalMixture | Model, target: NormalMixture | Model, at: ArrayLike | Data
) -> Floats:
    """The map T that carries `source` onto `target` and keeps the order of y.

    Between laws, `at` holds values of y. Between models it is data, and each row's response is
    moved given its predictors; a row with a missing cell gets NaN.
    """
    if isinstance(source, Model) and isinstance(target, Model):
        return _core.model_map(source._fit.model, target._fit.model, _rows(at, source, target))
    return _at_each(_core.law_map, at, *_laws(source, target))


def optimal_potential(source: NormalMixture, target: NormalMixture, y: ArrayLike) -> Floats:
    """The phi with T(y) = y - phi'(y) / 2 that is 0 at the mean of `source`, at each y."""
    return _at_each(_core.law_potential, y, *_laws(source, target))


@naming_arguments()
def wasserstein_distance(
    source: NormalMixture | Model, target: NormalMixture | Model, data: Data | None = None
) -> float:
    """The 2-Wasserstein distance, in the units of y.

    Between models it is the root mean square over the complete rows of `data`. Each row costs
    several hundred values of T, so pass a sample of a large table.
    """
    if isinstance(source, Model) and isinstance(target, Model):
        rows = _rows(data, source, target)
        return _core.model_distance(source._fit.model, target._fit.model, rows)
    laws = _laws(source, target)
    if data is not None:
        raise InputError("the distance between two laws takes no data")
    return _core.law_distance(*laws)


def softmax_error(source: ArrayLike, target: ArrayLike, sigma: float) -> SoftmaxError:
    """How well the softmax potential stands in for exact transport between two mixtures.

    They have these means, equal weights and the noise level `sigma`.
    """
    means = _vector("source", source), _vector("target", target)
    error = _core.softmax_error(*means, _number("sigma", sigma))
    return SoftmaxError(error.classification, error.map, error.potential)


def _reals(name: str, values: object, kind: str, dimensions: range) -> Floats:
    try:
        array = np.asarray(values).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise refusal(name, values, kind) from None
    if array.ndim not in dimensions:
        raise refusal(name, values, kind)
    return array


def _number(name: str, value: object) -> float:
    return float(_reals(name, value, "a number", range(1)))


def _vector(name: str, values: object) -> list[float]:
    return list(_reals(name, values, "a list of numbers", range(2)).ravel().tolist())


def _law(name: str, law: object) -> _core.NormalMixture:
    if not isinstance(law, NormalMixture):
        raise refusal(name, law, "a NormalMixture")
    return _core.NormalMixture(
        _vector("weights", law.weights), _vector("means", law.means), _vector("sigmas", law.sigmas)
    )


def _laws(source: object, target: object) -> tuple[_core.NormalMixture, _core.NormalMixture]:
    return _law("source", source), _law("target", target)


def _at_each(function: Any, y: object, *arguments: object) -> Floats:
    values = _reals("y", y, "numbers", range(65))
    return np.reshape(function(*arguments, values.ravel()), values.shape)


def _rows(data: object, *models: Model) -> _core.Source:
    for model in models:
        if not isinstance(model, Model):
            raise refusal("model", model, "a wmlr.Model")
    return Reader([model._reading() for model in models]).site(data)
