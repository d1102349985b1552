"""The scikit-learn estimator."""

import numbers
from collections.abc import Container
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from wmlr import _core
from wmlr._arrays import ColumnNames, RowArguments, as_input_errors, validated, validated_features
from wmlr._columns import Floats
from wmlr._errors import InputError
from wmlr._fit import Covariance, Family, Method, RandomCovariance, fit_sources
from wmlr._options import (
    Components,
    Totals,
    Values,
    checked_seed,
    configured,
    csv_format,
    naming_arguments,
    options_among,
    refusal,
)
from wmlr._prediction import Prediction, score

RandomState = int | np.random.RandomState | None

_Names = ColumnNames  # The pickles of release 0.1.0 look for it here.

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


class MixedLinearRegression(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A mixture of regressions: each row, or each group, follows one of k lines or curves.

    Parameters
    ----------
    n_components : int, range or list, default=2
        The number of components, or several with no gap for the score to choose from.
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
    covariance : {"auto", "observed", "adjusted", "robust", "sandwich", "none"}, default="auto"
        Where the standard errors of `model_` come from.
    warm_start : bool, default=False
        Start from the previous fit, which must have the same features and components.
    random_state : int, RandomState or None, default=1
        An integer is the command's `--seed`. None draws one from NumPy's global generator.
    n_jobs : int, default=-1
        Threads, counted as joblib does. The number changes no bit of the result.
    verbose : bool, default=False
        Show progress on standard error.
    family : str, default="normal"
        The law of y: any family of `wmlr.fit`, with that family's link.
    df : float, default=None
        Known degrees of freedom for "t". None estimates them.
    point_mass : float, default=None
        One more class, whose y is exactly this value. `n_components` does not count it.
    lower_limit, upper_limit, rounded_to : float, default=None
        A y at or beyond a limit is only known to be so, and any other is known to within half of
        `rounded_to`. Without these, a mixture sets them itself for a rating.
    scale_min, scale_max : float, default=None
        The ends between which y lies in the beta family, if they are not 0 and 1.
    sigma_formula : str, default=None
        The features on which the log of the noise level depends, such as "~ age".
    parameter_formula : str or list of str, default=None
        The same for any of the family's parameters, such as "theta ~ age".
    random : str, default=None
        Normal random effects of each group within its class: "~ 1" for an intercept, or
        "~ 1 + age" for a slope too. Features without names are x0, x1 and so on.
    random_covariance : {"each", "common", "proportional"}, default="each"
        How the covariance of those effects runs across the components.
    serial : str, default=None
        The feature along which the noise of a group's rows is correlated.
    shared : str, default=None
        Features with one coefficient for all components, such as "age + x2". The intercept is "1".
    class_formula : str, default=None
        The features on which the class weights depend, such as "~ age + log(income)".
    class_only : bool, default=False
        Leave the features of `class_formula` out of the regressions. Their `coef_` is then 0.
    na, real : number, str, list or dict, default=None
        Values that mean a missing cell, and values that only look as if they did: -999 for any
        column, or "x0=99" for one. A row with a missing feature is left out, and predicted as NaN.
    totals : {"drop", "keep"}, default=None
        What to do with a row that holds the sums of other rows. None stops the fit at one.

    Attributes
    ----------
    coef_ : ndarray of shape (n_components_, n_features_in_)
        Components are in order of falling weight. A feature that is a combination of the intercept
        and earlier features has 0, as has the last column of a one-hot encoding.
    class_coef_ : ndarray of shape (classes, class terms)
        With `class_formula`: the log odds against the first class, for `model_.class_terms`.
    intercept_, sigma_, df_, theta_ : ndarray of shape (n_components_,)
        The intercepts, the noise levels, the degrees of freedom of "t" and the theta of
        "negative-binomial". What the family lacks is NaN.
    random_covariance_ : ndarray of shape (n_components_, random terms, random terms)
        The covariance of a group's effects in each component.
    weights_ : ndarray of shape (n_components_,)
        The class weights. A point mass adds one at the end.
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

    # A pickle from an earlier release may lack these.
    family: Family = "normal"
    df: float | None = None
    point_mass: float | None = None
    lower_limit: float | None = None
    upper_limit: float | None = None
    rounded_to: float | None = None
    scale_min: float | None = None
    scale_max: float | None = None
    sigma_formula: str | None = None
    parameter_formula: str | list[str] | None = None
    random: str | None = None
    random_covariance: RandomCovariance = "each"
    serial: str | None = None
    shared: str | None = None
    class_formula: str | None = None
    class_only: bool = False
    na: Values | None = None
    real: Values | None = None
    totals: Totals | None = None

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
        covariance: Covariance = "auto",
        warm_start: bool = False,
        random_state: RandomState = 1,
        n_jobs: int | None = -1,
        verbose: bool = False,
        family: Family = "normal",
        df: float | None = None,
        point_mass: float | None = None,
        lower_limit: float | None = None,
        upper_limit: float | None = None,
        rounded_to: float | None = None,
        scale_min: float | None = None,
        scale_max: float | None = None,
        sigma_formula: str | None = None,
        parameter_formula: str | list[str] | None = None,
        random: str | None = None,
        random_covariance: RandomCovariance = "each",
        serial: str | None = None,
        shared: str | None = None,
        class_formula: str | None = None,
        class_only: bool = False,
        na: Values | None = None,
        real: Values | None = None,
        totals: Totals | None = None,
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
        self.covariance = covariance
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.family = family
        self.df = df
        self.point_mass = point_mass
        self.lower_limit = lower_limit
        self.upper_limit = upper_limit
        self.rounded_to = rounded_to
        self.scale_min = scale_min
        self.scale_max = scale_max
        self.sigma_formula = sigma_formula
        self.parameter_formula = parameter_formula
        self.random = random
        self.random_covariance = random_covariance
        self.serial = serial
        self.shared = shared
        self.class_formula = class_formula
        self.class_only = class_only
        self.na = na
        self.real = real
        self.totals = totals

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        trials: ArrayLike | None = None,
    ) -> Self:
        """Fit the mixture. Rows with one label in `groups` share a class.

        A whole `sample_weight` counts how often a row occurs. Others are sampling weights.
        `offset` is added to the linear predictor. A binomial's y counts the successes in `trials`,
        which are 1 by default. A fit that fails leaves the estimator as it was.
        """
        settings = self._settings()
        # This sets the fitted attributes that describe X, so it works on a stand-in.
        seen = MixedLinearRegression()
        features, response = validated(seen, X, y, ensure_min_samples=2)
        names = ColumnNames(seen, y)
        intercept = "" if self.fit_intercept else "0 + "
        regressors = self._regressors(names)
        terms = " + ".join(_core.formula_name(names.features[place]) for place in regressors)
        terms = terms or str(int(self.fit_intercept))
        configured(
            settings,
            drop_redundant=True,
            formula=f"{_core.formula_name(names.response)} ~ {intercept}{terms}",
            group=None if groups is None else names.group,
            weights=None if sample_weight is None else names.weights,
            offset=None if offset is None else names.offset,
            trials=None if trials is None else names.trials,
        )
        arguments = RowArguments(groups, sample_weight, offset, trials)
        source = names.source(features, response, arguments, self._format())
        model = fit_sources([source], settings, bool(self.verbose), _PARAMETERS, stacklevel=3)

        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update({name: value for name, value in vars(seen).items() if name[-1] == "_"})
        self._names = names
        self.model_ = model
        coefficients = model.coefficients
        self.coef_ = np.zeros((model.k, len(names.features)))
        self.coef_[:, regressors] = coefficients[:, int(self.fit_intercept) :]
        self.class_coef_ = model.class_coefficients
        self.intercept_ = coefficients[:, 0] if self.fit_intercept else np.zeros(model.k)
        self.sigma_ = model.sigmas
        self.df_ = model.dfs
        self.theta_ = model.thetas
        self.random_covariance_ = model.random_covariances
        self.weights_ = model.weights
        self.log_likelihood_ = model.log_likelihood
        self.n_components_ = model.k
        self.n_iter_ = len(model.history["step"])
        self.converged_ = model.converged
        return self

    def predict(
        self, X: ArrayLike, offset: ArrayLike | None = None, trials: ArrayLike | None = None
    ) -> Floats:
        """The mixture's mean at each row. Where components lie apart, it lies between them.

        Here and in the other methods, `offset` is needed if the fit had one. A binomial's mean is
        the expected successes in `trials`, and so without them it is a probability.
        """
        return self._score(X, None, RowArguments(offset=offset, trials=trials)).mean

    def predict_components(
        self, X: ArrayLike, offset: ArrayLike | None = None, trials: ArrayLike | None = None
    ) -> Floats:
        """Each component's mean, rows by components."""
        return self._score(X, None, RowArguments(offset=offset, trials=trials)).component_means

    def predict_interval(
        self,
        X: ArrayLike,
        level: float = 0.95,
        offset: ArrayLike | None = None,
        trials: ArrayLike | None = None,
    ) -> Floats:
        """The mixture's central prediction interval: a lower and an upper end for each row."""
        if level is None:
            raise refusal("level", level, "a number")
        prediction = self._score(X, None, RowArguments(offset=offset, trials=trials), level)
        return np.array([prediction.lower, prediction.upper]).T

    def predict_quantiles(
        self,
        X: ArrayLike,
        quantiles: ArrayLike = (0.05, 0.5, 0.95),
        offset: ArrayLike | None = None,
        trials: ArrayLike | None = None,
    ) -> Floats:
        """The mixture's quantiles at these probabilities: rows by quantiles, or rows for one."""
        with as_input_errors():
            asked = np.asarray(quantiles, np.float64)
        arguments = RowArguments(offset=offset, trials=trials)
        found = self._distribution(X, None, arguments, asked.ravel().tolist())[1]
        return found.reshape(len(found), *asked.shape)

    def cdf(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        trials: ArrayLike | None = None,
    ) -> Floats:
        """The chance of a response of at most y at each row, given the other rows of its group."""
        arguments = RowArguments(groups, None, offset, trials)
        return self._distribution(X, _required(y), arguments, [])[0]

    def score_samples(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        trials: ArrayLike | None = None,
    ) -> Floats:
        """The log density of each y given its row, and given the earlier rows of its group.

        They sum to `log_likelihood`. For counts each is the log of a probability. scikit-learn
        calls this without y, and then gets the log density of each row's predicted median.
        """
        if y is None:
            y = self.predict_quantiles(X, 0.5, offset, trials)
        return self._score(X, y, RowArguments(groups, None, offset, trials)).log_likelihood

    def predict_own_curve(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike, offset: ArrayLike | None = None
    ) -> Floats:
        """With random effects: the curve of each row's group, given that group's responses."""
        curve = self._score(X, _required(y), RowArguments(groups, offset=offset)).own_curve
        if curve is None:
            raise InputError("predict_own_curve needs a fit with random effects; set random")
        return curve

    def class_probabilities(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        trials: ArrayLike | None = None,
    ) -> Floats:
        """Rows by components: the weights without `y`, and the posterior with it."""
        return self._score(X, y, RowArguments(groups, None, offset, trials)).probabilities

    def predict_class(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        trials: ArrayLike | None = None,
    ) -> NDArray[np.int32]:
        """The most probable class of each row, from 0."""
        return self._score(X, _required(y), RowArguments(groups, None, offset, trials)).component

    def log_likelihood(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        trials: ArrayLike | None = None,
    ) -> float:
        """The log-likelihood of these rows."""
        return self._evidence(X, y, RowArguments(groups, sample_weight, offset, trials))[0]

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        trials: ArrayLike | None = None,
    ) -> float:
        """The log-likelihood per row, or per group. Higher is better.

        It is not R^2: a mixture's mean is one line for any k, so R^2 could not choose k.
        """
        total, observations = self._evidence(
            X, y, RowArguments(groups, sample_weight, offset, trials)
        )
        return total / observations

    def bic(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        trials: ArrayLike | None = None,
    ) -> float:
        """The Bayesian information criterion on these rows. Lower is better."""
        total, observations = self._evidence(
            X, y, RowArguments(groups, sample_weight, offset, trials)
        )
        return _core.bic(total, self.model_.parameters, observations)

    def aic(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        trials: ArrayLike | None = None,
    ) -> float:
        """Akaike's criterion on these rows. Lower is better."""
        total = self.log_likelihood(X, y, groups, sample_weight, offset, trials)
        return _core.aic(total, self.model_.parameters)

    def sample(
        self,
        X: ArrayLike,
        groups: ArrayLike | None = None,
        random_state: RandomState = None,
        offset: ArrayLike | None = None,
        trials: ArrayLike | None = None,
    ) -> tuple[Floats, NDArray[np.int32]]:
        """Draw a response for each row. Returns those, and their classes from 0.

        Without `random_state` it uses the estimator's.
        """
        model, source = self._rows(X, None, RowArguments(groups, None, offset, trials))
        seed = _seed(self.random_state if random_state is None else random_state)
        return _core.draw_responses(model, source, seed)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # The tag speaks of R^2, which `score` is not.
        tags.input_tags.sparse = True
        tags.target_tags.positive_only = self.family not in ("normal", "t")
        return tags

    def _settings(self) -> _core.FitSettings:
        for name in ("fit_intercept", "class_only"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise refusal(name, getattr(self, name), "True or False")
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

    def _regressors(self, names: ColumnNames) -> list[int]:
        """The places of the features that the regressions use."""
        left_out: Container[str] = ()
        if self.class_only:
            formula = f"{_core.formula_name(names.response)} ~ 1"
            alone = configured(
                _core.FitSettings(), formula=formula, class_formula=self.class_formula
            )
            with naming_arguments(_PARAMETERS):
                left_out = _core.column_uses(alone.specification, names.features)
        return [place for place, name in enumerate(names.features) if name not in left_out]

    def _threads(self) -> int:
        if self.n_jobs is not None and not isinstance(self.n_jobs, numbers.Integral):
            raise refusal("n_jobs", self.n_jobs, "a whole number or None")
        with as_input_errors():
            return 0 if self.n_jobs == -1 else int(effective_n_jobs(self.n_jobs))

    def _rows(
        self, X: object, y: object, arguments: RowArguments
    ) -> tuple[_core.Model, _core.Source]:
        """New rows may have groups and weights whether or not the training rows had."""
        check_is_fitted(self)
        for name, needed in ("offset", True), ("trials", y is not None):
            fitted, given = name in self.model_._fields, getattr(arguments, name) is not None
            if given and not fitted:
                raise InputError(f"fit had no {name}, so this method takes none")
            if fitted and needed and not given:
                raise InputError(f"fit had {name}, so this method needs {name} too")
        if y is None:
            features, response = validated_features(self, X), None
        else:
            features, response = validated(self, X, y, reset=False)
        model = self.model_._fit.model.with_columns(self._names.group, self._names.weights)
        return model, self._names.source(features, response, arguments, self._format())

    def _format(self) -> _core.CsvFormat:
        with naming_arguments():
            return csv_format({"na": self.na, "real": self.real, "totals": self.totals})

    def _score(
        self, X: object, y: object, arguments: RowArguments, level: float | None = None
    ) -> Prediction:
        model, source = self._rows(X, y, arguments)
        with naming_arguments(_PARAMETERS):
            return score(model, source, level, self._threads())

    def _distribution(
        self, X: object, y: object, arguments: RowArguments, quantiles: list[float]
    ) -> tuple[Floats, Floats]:
        model, source = self._rows(X, y, arguments)
        with naming_arguments(_PARAMETERS):
            options = configured(_core.PredictOptions(), threads=self._threads())
            return _core.distribution(model, source, options, quantiles)

    def _evidence(self, X: object, y: object, arguments: RowArguments) -> tuple[float, float]:
        """The log-likelihood, and the observations that it is over."""
        prediction = self._score(X, _required(y), arguments)
        return float(prediction.log_likelihood.sum()), prediction.observations


def _required(y: object) -> object:
    if y is None:
        raise InputError("this method needs y")
    return y


def _seed(random_state: object) -> int:
    if isinstance(random_state, numbers.Integral):
        return checked_seed(random_state)
    with as_input_errors():
        return int(check_random_state(random_state).randint(2**31))
