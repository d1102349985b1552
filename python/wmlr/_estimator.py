"""The scikit-learn estimator."""

import functools
import numbers
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, Self, TypeVar

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from wmlr import _core
from wmlr._columns import Cells, Column, Floats
from wmlr._errors import FitWarning, InputError
from wmlr._fit import Covariance, Method, fit_sources
from wmlr._options import (
    Components,
    checked_seed,
    configured,
    naming_arguments,
    options_among,
    refusal,
)
from wmlr._prediction import Prediction, score
from wmlr._sources import column_values

RandomState = int | np.random.RandomState | None

_SITE = "X"

# What scikit-learn calls the library's options. Any other parameter that has an option's keyword
# for its name sets that option.
_PARAMETERS = {
    "k": "n_components",
    "starts": "n_init",
    "max_iterations": "max_iter",
    "tolerance": "tol",
    "seed": "random_state",
    "threads": "n_jobs",
    "start": "warm_start",
    "group": "groups",
    "weights": "sample_weight",
}


_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def _warning_of_weights_as_groups(
    fit: Callable[_Arguments, _Result],
) -> Callable[_Arguments, _Result]:
    """Other regressors take `sample_weight` third, and numbers could be weights or labels."""

    @functools.wraps(fit)
    def checked(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        third_alone = len(args) == 4 and "sample_weight" not in kwargs  # The first is self.
        if third_alone and np.asarray(args[3]).dtype.kind in "biuf":
            warnings.warn(
                "the third argument of fit is groups, not sample_weight; "
                "write groups=... or sample_weight=... to say which you mean",
                FitWarning,
                stacklevel=2,
            )
        return fit(*args, **kwargs)

    return checked


class MixedLinearRegression(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A mixture of linear regressions: each row, or each group, follows one of k lines.

    Parameters
    ----------
    n_components : int or range, default=2
        The number of components, or a range to choose from by BIC.
    method : {"auto", "wmlr", "em", "gem", "wmlr-paper"}, default="auto"
        "auto" runs WMLR and EM starts and finishes at the maximum likelihood.
    fit_intercept : bool, default=True
        Whether each component has an intercept.
    symmetric : bool, default=False
        Two components with opposite coefficients, equal weights and one noise level.
    sigma : float, default=None
        A known noise level.
    equal_sigma : bool, default=False
        One estimated noise level for all components.
    n_init : int, default=None
        Exactly this many starts. None runs the full search.
    max_iter : int, default=None
        Per start. None means 1,000, or 300 for "wmlr-paper".
    tol : float, default=1e-7
        A start stops at this change in the parameters, each in its own scale.
    min_sigma_ratio : float, default=0.05
        A fit whose smallest noise level is under this share of its largest is degenerate.
    covariance : {"observed", "sandwich", "none"}, default="observed"
        Where the standard errors of `model_` come from.
    warm_start : bool, default=False
        Start from the previous fit, which must have the same features and components.
    random_state : int, RandomState or None, default=1
        An integer is the command's `--seed`. None draws one from NumPy's global generator.
    n_jobs : int, default=-1
        Threads, counted as joblib does. The number changes no bit of the result.
    verbose : bool, default=False
        Show progress on standard error.

    Attributes
    ----------
    coef_ : ndarray of shape (n_components_, n_features_in_)
        Components are in order of falling weight.
    intercept_, sigma_, weights_ : ndarray of shape (n_components_,)
        The intercepts, the noise levels and the class weights.
    log_likelihood_ : float
        Of the training data.
    n_components_, n_iter_ : int
        The components, and the rounds of the start that won.
    converged_ : bool
        Whether that start met the tolerance.
    model_ : wmlr.Model
        The same fit, with its summary, plots, report and file.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X had names.
    """

    def __init__(
        self,
        n_components: Components = 2,
        *,
        method: Method = "auto",
        fit_intercept: bool = True,
        symmetric: bool = False,
        sigma: float | None = None,
        equal_sigma: bool = False,
        n_init: int | None = None,
        max_iter: int | None = None,
        tol: float = 1e-7,
        min_sigma_ratio: float = 0.05,
        covariance: Covariance = "observed",
        warm_start: bool = False,
        random_state: RandomState = 1,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.fit_intercept = fit_intercept
        self.symmetric = symmetric
        self.sigma = sigma
        self.equal_sigma = equal_sigma
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.min_sigma_ratio = min_sigma_ratio
        self.covariance = covariance
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @_warning_of_weights_as_groups
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit the mixture. Rows with one label in `groups` share a class.

        A row's `sample_weight` counts how often it occurs, so the scale of the weights matters.
        A fit that fails leaves the estimator as it was.
        """
        settings = self._settings()
        # This sets the fitted attributes that describe X, so it works on a stand-in.
        seen = MixedLinearRegression()
        features, response = _validated(seen, X, y, ensure_min_samples=2)
        names = _Names(seen, y)
        intercept = "" if self.fit_intercept else "0 + "
        terms = " + ".join(map(_core.formula_name, names.features))
        configured(
            settings,
            formula=f"{_core.formula_name(names.response)} ~ {intercept}{terms}",
            group=None if groups is None else names.group,
            weights=None if sample_weight is None else names.weights,
        )
        source = names.source(features, response, groups, sample_weight)
        model = fit_sources([source], settings, bool(self.verbose), _PARAMETERS, stacklevel=4)

        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update({name: value for name, value in vars(seen).items() if name[-1] == "_"})
        self._names = names
        self.model_ = model
        coefficients = model.coefficients
        self.coef_ = coefficients[:, -len(names.features) :]
        self.intercept_ = coefficients[:, 0] if self.fit_intercept else np.zeros(model.k)
        self.sigma_ = model.sigmas
        self.weights_ = model.weights
        self.log_likelihood_ = model.log_likelihood
        self.n_components_ = model.k
        self.n_iter_ = len(model.history["step"])
        self.converged_ = model.converged
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The mixture's mean at each row. Where components lie apart, it lies between them."""
        return self._score(X).mean

    def predict_components(self, X: ArrayLike) -> Floats:
        """Each component's mean, rows by components."""
        return self._score(X).component_means

    def predict_interval(self, X: ArrayLike, level: float = 0.95) -> Floats:
        """The mixture's central prediction interval: a lower and an upper end for each row."""
        if level is None:
            raise refusal("level", level, "a number")
        prediction = self._score(X, level=level)
        return np.array([prediction.lower, prediction.upper]).T

    def class_probabilities(
        self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Floats:
        """Rows by components: the weights without `y`, and the posterior with it."""
        return self._score(X, y, groups).probabilities

    def predict_class(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None
    ) -> NDArray[np.int32]:
        """The most probable class of each row, from 0."""
        return self._score(X, _required(y), groups).component

    def log_likelihood(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """The log-likelihood of these rows."""
        return self._evidence(X, y, groups, sample_weight)[0]

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> float:
        """The log-likelihood per row, or per group. Higher is better.

        It is not R^2: a mixture's mean is one line for any k, so R^2 could not choose k.
        """
        total, observations = self._evidence(X, y, groups, sample_weight)
        return total / observations

    def bic(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """The Bayesian information criterion on these rows. Lower is better."""
        total, observations = self._evidence(X, y, groups, sample_weight)
        return _core.bic(total, self.model_.parameters, observations)

    def aic(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """Akaike's criterion on these rows. Lower is better."""
        return _core.aic(self.log_likelihood(X, y, groups, sample_weight), self.model_.parameters)

    def sample(
        self, X: ArrayLike, groups: ArrayLike | None = None, random_state: RandomState = None
    ) -> tuple[Floats, NDArray[np.int32]]:
        """Draw a response for each row. Returns those, and their classes from 0.

        Without `random_state` it uses the estimator's.
        """
        model, source = self._rows(X, None, groups, None)
        seed = _seed(self.random_state if random_state is None else random_state)
        return _core.draw_responses(model, source, seed)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # The tag speaks of R^2, which `score` is not.
        return tags

    def _settings(self) -> _core.FitSettings:
        if not isinstance(self.fit_intercept, bool | np.bool_):
            raise refusal("fit_intercept", self.fit_intercept, "True or False")
        if self.n_components is None:
            raise refusal("n_components", None, "a whole number, or a range such as range(1, 7)")
        # A subclass may list other parameters.
        parameters = {name: getattr(self, name) for name in MixedLinearRegression().get_params()}
        options = options_among(parameters, _PARAMETERS) | {
            "start": self.model_._fit.model
            if self.warm_start and hasattr(self, "model_")
            else None,
            "seed": _seed(self.random_state),
            "threads": self._threads(),
        }
        with naming_arguments(_PARAMETERS):
            settings = configured(_core.FitSettings(), _PARAMETERS, **options)
            settings.validate()
        return settings

    def _threads(self) -> int:
        if self.n_jobs is not None and not isinstance(self.n_jobs, numbers.Integral):
            raise refusal("n_jobs", self.n_jobs, "a whole number or None")
        with _as_input_errors():
            return 0 if self.n_jobs == -1 else int(effective_n_jobs(self.n_jobs))

    def _rows(
        self, X: object, y: object, groups: object, sample_weight: object
    ) -> tuple[_core.Model, _core.Source]:
        """New rows may have groups and weights whether or not the training rows had."""
        check_is_fitted(self)
        if y is None:
            _refuse_masked(X=X)
            with _as_input_errors():
                features, response = validate_data(self, X, reset=False, dtype=np.float64), None
        else:
            features, response = _validated(self, X, y, reset=False)
        model = self.model_._fit.model.with_columns(self._names.group, self._names.weights)
        return model, self._names.source(features, response, groups, sample_weight)

    def _score(
        self,
        X: object,
        y: object = None,
        groups: object = None,
        sample_weight: object = None,
        level: float | None = None,
    ) -> Prediction:
        model, source = self._rows(X, y, groups, sample_weight)
        with naming_arguments(_PARAMETERS):
            return score(model, source, level, self._threads())

    def _evidence(
        self, X: object, y: object, groups: object, sample_weight: object
    ) -> tuple[float, float]:
        """The log-likelihood, and the observations that it is over."""
        prediction = self._score(X, _required(y), groups, sample_weight)
        return float(prediction.log_likelihood.sum()), prediction.observations


class _Names:
    """What the model calls its columns, so that its file can score a table with these names."""

    def __init__(self, seen: MixedLinearRegression, y: object) -> None:
        numbered = (f"x{place}" for place in range(seen.n_features_in_))
        self.features: list[str] = list(getattr(seen, "feature_names_in_", numbered))
        taken = set(self.features)

        def unused(name: str) -> str:
            while name in taken:
                name += "_"
            taken.add(name)
            return name

        given = getattr(y, "name", None)
        self.response = unused(given if given and isinstance(given, str) else "y")
        self.group = unused("groups")
        self.weights = unused("sample_weight")

    def source(
        self, features: Floats, response: Floats | None, groups: object, sample_weight: object
    ) -> _core.Source:
        rows = len(features)
        views = np.require(features, requirements="A").T
        columns: list[tuple[str, Cells]] = list(zip(self.features, views, strict=True))
        if response is not None:
            columns.append((self.response, np.require(response, requirements="A")))
        if groups is not None:
            columns.append((self.group, _group_cells(groups, rows)))
        if sample_weight is not None:
            columns.append((self.weights, _weight_cells(sample_weight, rows)))
        return _core.Source.table(_SITE, rows, columns)


@contextmanager
def _as_input_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


def _refuse_masked(**arrays: object) -> None:
    """scikit-learn would read the values under the mask."""
    for name, array in arrays.items():
        if isinstance(array, np.ma.MaskedArray) and array.mask.any():
            raise InputError(f"{name} has masked cells; drop their rows, or use wmlr.fit")


def _validated(estimator: object, X: object, y: object, **checks: object) -> tuple[Floats, Floats]:
    _refuse_masked(X=X, y=y)
    with _as_input_errors():
        features, response = validate_data(estimator, X, y, dtype=np.float64, **checks)
        return features, check_array(response, ensure_2d=False, dtype=np.float64, input_name="y")


def _required(y: object) -> object:
    if y is None:
        raise InputError("this method needs y")
    return y


def _one_per_row(name: str, values: NDArray[Any], rows: int) -> NDArray[Any]:
    if values.shape != (rows,):
        raise InputError(f"{name} has the shape {values.shape}, not ({rows},)")
    return values


def _group_cells(groups: object, rows: int) -> Cells:
    values = _one_per_row("groups", column_values(groups)[0], rows)
    cells = Column(_SITE, "groups", "labels", values.dtype.kind in "OUST").cells(values)
    if np.any(cells[0] < 0 if isinstance(cells, tuple) else np.isnan(cells)):
        raise InputError("groups has a missing label")
    return cells


def _weight_cells(sample_weight: object, rows: int) -> Floats:
    _refuse_masked(sample_weight=sample_weight)
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(rows, sample_weight)
    with _as_input_errors():
        weights = check_array(
            sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
        )
    if not weights.any():
        raise InputError("sample_weight is zero in every row")
    return np.require(_one_per_row("sample_weight", weights, rows), requirements="A")


def _seed(random_state: object) -> int:
    if isinstance(random_state, numbers.Integral):
        return checked_seed(random_state)
    with _as_input_errors():
        return int(check_random_state(random_state).randint(2**31))
