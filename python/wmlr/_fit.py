"""Fitting by formula."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypeVar

from wmlr import _core
from wmlr._errors import InputError
from wmlr._messages import warn_of, worded
from wmlr._model import Model, load
from wmlr._options import (
    ARGUMENTS,
    Components,
    DateOrder,
    Names,
    Quotes,
    Totals,
    Values,
    configured,
    naming_arguments,
    options_among,
    reading_among,
    spellings,
)
from wmlr._progress import Watcher, listening
from wmlr._sources import Data, Reader, StrPath, is_dask_frame

Family = Literal[
    "normal",
    "t",
    "skewed",
    "flat",
    "gamma",
    "lognormal",
    "weibull",
    "beta",
    "poisson",
    "negative-binomial",
    "binomial",
    "beta-binomial",
    "ordinal-probit",
    "ordinal-logit",
]
Shape = Literal["auto", "plain"]
Method = Literal["auto", "wmlr", "em", "gem", "wmlr-paper"]
Objective = Literal["likelihood", "wasserstein"]
Covariance = Literal["auto", "observed", "adjusted", "robust", "sandwich", "none", "bootstrap"]
RandomCovariance = Literal["each", "common", "proportional"]
Criterion = Literal["score", "bic", "aic", "icl", "bootstrap"]

# One value for all the responses, or a list with one for each.
Value = TypeVar("Value")
Each: TypeAlias = Value | Sequence[Value | None]


def fit(
    formula: str | Sequence[str],
    data: Data | Sequence[Data],
    k: Components | None = None,
    *,
    family: Each[Family] | None = None,
    shape: Shape | None = None,
    df: float | None = None,
    offset: Each[str] | None = None,
    trials: Each[str] | None = None,
    levels: Sequence[str | float] | None = None,
    random: Each[str] | None = None,
    random_covariance: RandomCovariance = "each",
    serial: Each[str] | None = None,
    point_mass: float | None = None,
    zero_inflated: Each[bool] = False,
    lower_limit: Each[float] | None = None,
    upper_limit: Each[float] | None = None,
    rounded_to: Each[float] | None = None,
    scale_min: Each[float] | None = None,
    scale_max: Each[float] | None = None,
    sigma_formula: Each[str] | None = None,
    parameter_formula: str | Sequence[str] | None = None,
    bends: Each[str] | None = None,
    symmetric: bool = False,
    sigma: float | None = None,
    equal_sigma: bool = False,
    equal_shape: bool = False,
    shared: Each[str] | None = None,
    nested: str | None = None,
    class_formula: str | None = None,
    drop_redundant: bool = False,
    weights: str | None = None,
    group_weights: str | None = None,
    sampling_weights: str | None = None,
    group: str | None = None,
    per_group: str | Sequence[str] | None = None,
    local_groups: bool = False,
    group_by_site: bool = False,
    objective: Objective = "likelihood",
    method: Method = "auto",
    starts: int | None = None,
    start: Model | StrPath | None = None,
    start_classes: str | None = None,
    seed: int | None = None,
    max_iterations: int | None = None,
    tolerance: float | None = None,
    lambda_: float | None = None,
    anchor: Model | StrPath | None = None,
    participation: float | None = None,
    threads: int | None = None,
    criterion: Criterion = "score",
    min_class_size: float | None = None,
    keep_all: bool = False,
    class_order: Model | StrPath | None = None,
    covariance: Covariance = "auto",
    level: float | None = None,
    replicates: int | None = None,
    epsilon: float | None = None,
    delta: float | None = None,
    bounds: Mapping[str, tuple[float, float]] | None = None,
    public_levels: Mapping[str, Sequence[object]] | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    skip: int | None = None,
    na: Values | None = None,
    encoding: str | None = None,
    real: Values | None = None,
    totals: Totals | None = None,
    thousands: str | None = None,
    date_order: DateOrder | None = None,
    quotes: Quotes | None = None,
    sheet: str | None = None,
    progress: Watcher = False,
) -> Model:
    """Fit a mixture of regressions, as the command `wmlr fit` does.

    Each option is the command's flag of that name, and None takes the command's default.

    Parameters
    ----------
    formula
        The response and terms in R's notation, such as "y ~ a + log(b)". A list of formulas gives
        several responses one set of classes. An option that describes a response, such as
        `family`, may then be a list too.
    data
        A pandas or polars frame, an Arrow table, a dictionary of columns, or the path of a CSV,
        Parquet, Stata or SPSS file or a workbook. A list of these is a list of sites, and gives
        the pooled fit. So does a Dask frame, whose rows stay on the cluster.
    k
        The number of components, or a range or list such as [1, 2, 3] to choose from. By default it
        is chosen from 1 upward, or is the number in `start`.
    family, df
        The law of the response, and the degrees of freedom of "t" if they are known. Without
        a family the noise is normal, unless a shape replaces it.
    shape
        With "auto" the score also chooses a shape that the classes share, such as skewed noise or
        a bend. That is the default when it chooses k. "plain" fits the model as written.
    offset, trials
        The column that is added to the linear predictor, and that of a binomial's trials.
    levels
        Of an ordinal response, from the lowest up. Numbers need none.
    random
        Normal random effects of each group within its class, such as "~ 1 + t".
    random_covariance
        Whether "each" class has its own covariance of those effects, or they have a "common" one,
        or "proportional" ones.
    serial
        A column of times. The noise of a group's rows is then correlated, the more so the closer
        they are.
    point_mass
        One more class, whose response is exactly this value. `k` does not count it.
    zero_inflated
        Any count may be an extra zero, whatever its class.
    lower_limit, upper_limit, rounded_to
        A response at or beyond a limit is only known to be so, and any other is known to within
        half of `rounded_to`. Without these, a mixture sets them itself for a rating.
    scale_min, scale_max
        The ends between which a response of the beta family lies, if they are not 0 and 1.
    sigma_formula
        What the log of the noise level depends on, such as "~ a + b".
    parameter_formula
        The same for any of the family's parameters, such as "theta ~ a + b", or a list of these.
        Among several responses, "theta[y] ~ a" is for y alone.
    bends
        Curves that all components share, such as "bend(a) + bend(b, 4)".
    symmetric
        Two components with opposite coefficients, equal weights and one noise level.
    sigma, equal_sigma
        A known noise level, or one estimated level for all components.
    equal_shape
        All components share shapes such as df, and the slopes of each parameter's formula.
    shared
        Terms with one coefficient for all components, such as "a + b".
    nested
        Terms that only some components have, and share, such as "a@1; b@2,3".
    class_formula
        What the class weights depend on, such as "~ c + d".
    drop_redundant
        A term that is a combination of earlier ones gets the coefficient 0, in place of an error.
    weights, group_weights
        The column that counts how often each row, or each group, occurs. Weights that are not
        whole are taken as `sampling_weights`.
    sampling_weights
        A survey's weights, of rows or else of groups. Their scale changes nothing, and the
        standard errors are a sandwich.
    group, local_groups, group_by_site
        The column whose equal labels share a class; whether a label at two sites names two
        groups; or, with no such column, whether each site is one group.
    per_group
        Those among several responses that a group has only once, however many rows repeat them.
    objective
        "wasserstein" seeks the model at the least 2-Wasserstein distance from the data, which it
        gives as `Model.distance`. It has no standard errors.
    method
        "auto" runs WMLR and EM starts and finishes at the maximum likelihood.
    starts, start, seed
        Exactly this many starts and no further search; a model, or its file, to start from; and
        the seed of the random starts, which is fixed by default.
    start_classes
        The column of known classes from which the fit starts.
    max_iterations, tolerance
        When a start stops: after this many steps, or at this change in the parameters.
    lambda_, anchor
        The penalty of "wmlr-paper"; and a model, or its file, whose lines are the penalty's centre
        and the first start.
    participation
        Each round asks only this share of the sites or, of one table, of its groups. Such a fit
        has no likelihood and no standard errors.
    threads
        By default every core. The number changes no bit of the result.
    criterion, min_class_size, keep_all
        What chooses among a range of k; the least share, or number of rows or groups, in any class
        of a k that may be chosen; and whether `Model.each_k` keeps the fit of every k.
    class_order
        A model, or its file, whose classes' order and names this fit keeps. By default, `start`.
    covariance, level
        Where standard errors come from, and what the intervals cover. "auto" takes the model's
        own, "adjusted" for degrees of freedom, unless the data needs "robust" ones.
    replicates
        Of a bootstrap: by default 200 for standard errors, and 99 for the test of each k.
    epsilon, delta, bounds, public_levels
        A fit under differential privacy: its budget; each numeric column's bounds, such as
        {"age": (18, 95)}; and each categorical one's levels. Neither may come from the rows.
    delimiter, decimal, thousands, quotes, skip, encoding, sheet
        For files that leave their format open, and the sheet of a workbook.
    na, real
        Values that mean a missing cell, and values that only look as if they did: -999 for any
        column, "age=99" or {"age": 99} for one, or a list.
    totals
        Whether to "drop" or "keep" a row that holds the sums of other rows.
    date_order
        "dmy" or "mdy", for dates such as 01/02/2024.
    progress
        True shows a line on standard error. A function is called with each `Progress`, and what
        it raises stops the fit.

    Raises
    ------
    InputError
        The data, the formula or an option is bad.
    FitError
        The input is valid, but no fit exists.

    Warns
    -----
    FitWarning
        For each of the model's `warnings`.
    """
    arguments = dict(locals())
    settings, reading = fit_settings(arguments), reading_among(arguments)
    privacy = privacy_among(arguments)
    if is_dask_frame(data):
        from wmlr._dask.driver import fit_frame

        return finished_model(fit_frame(data, arguments, settings.specification, privacy))
    with naming_arguments():
        sources = Reader([(settings.specification, None)], reading).sites(data)
    if privacy.wanted:
        with listening(progress) as listener, naming_arguments():
            fitted = _core.fit_privately(sources, settings, privacy, listener)
        return finished_model(fitted)
    return fit_sources(sources, settings, progress)


def privacy_among(arguments: Mapping[str, Any]) -> _core.PrivacyOptions:
    """From the arguments of `fit`."""
    bounds, levels = arguments["bounds"] or {}, arguments["public_levels"] or {}
    try:
        named = {column: [str(level) for level in own] for column, own in levels.items()}
        return _core.PrivacyOptions(arguments["epsilon"], arguments["delta"], dict(bounds), named)
    except (TypeError, ValueError, AttributeError):
        raise InputError(
            "epsilon and delta must be numbers, bounds must give each column two numbers, and "
            "public_levels must give each a list"
        ) from None


def fit_settings(arguments: Mapping[str, Any]) -> _core.FitSettings:
    """From those arguments of `fit` that are the formula and the options."""
    options: dict[str, Any] = options_among(arguments)
    if options.get("levels") is not None:
        options["levels"] = spellings(options["levels"])
    for keyword in "start", "anchor", "class_order":
        if (saved := options.get(keyword)) is not None:
            options[keyword] = (saved if isinstance(saved, Model) else load(saved))._fit.model
    with naming_arguments():
        settings = configured(_core.FitSettings(), **options)
        settings.validate()
    return settings


def fit_sources(
    sources: list[_core.Source],
    settings: _core.FitSettings,
    progress: Watcher,
    names: Names = ARGUMENTS,
    stacklevel: int = 3,
) -> Model:
    """By default the warnings point at the caller of the public function that calls this."""
    with listening(progress) as listener, naming_arguments(names):
        fitted = _core.fit(sources, settings, listener)
    return finished_model(fitted, names, stacklevel + 1)


def finished_model(fitted: _core.Fit, names: Names = ARGUMENTS, stacklevel: int = 3) -> Model:
    """The model, with each of its warnings raised."""
    model = Model(fitted)
    warn_of(worded(model._fields["warning_details"], names), stacklevel)
    return model
