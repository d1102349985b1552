"""A fitted model."""

import datetime
import json
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np
from numpy.typing import NDArray

from wmlr import _core, _plots
from wmlr._columns import Floats
from wmlr._messages import Message, warn_of, worded
from wmlr._optional import Backend, to_frame
from wmlr._options import (
    DateOrder,
    Quotes,
    Totals,
    Values,
    as_list,
    checked_seed,
    configured,
    naming_arguments,
    reading_among,
    refusal,
)
from wmlr._prediction import Prediction, score
from wmlr._sources import Data, Reader, StrPath, checked_path, is_dask_frame, row_index
from wmlr._summary import Summary
from wmlr._tables import Outcome, Table, TableName, WaldTest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from wmlr._check import Check


class Model:
    """A fitted mixture of regressions, from `wmlr.fit` or `wmlr.load`.

    Components are in order of falling weight, unless `nested`, `start`, `class_order` or `relabel`
    set another. Arrays index them from 0; tables and plots number them from 1, as the command does.
    A point mass is one more class, the last. It has a weight and log odds, but no coefficients or
    noise.

    With several responses, the terms, coefficients, family and plots are those of the first, and
    `responses` has each in turn. A method's `response` names the one that it is about.

    A fresh fit keeps up to 2,000 rows for its plots. A saved, pickled or copied model holds none.
    """

    def __init__(self, fit: _core.Fit) -> None:
        self._fit = fit
        self._fields: dict[str, Any] = json.loads(fit.model.to_json())

    @classmethod
    def from_json(cls, text: str) -> "Model":
        """The model in the text of a model file."""
        try:
            return cls(_core.Fit(_core.Model.from_json(text)))
        except TypeError:
            raise refusal("text", text, "a string") from None

    def to_json(self) -> str:
        """The text of the model's file."""
        return self._fit.model.to_json()

    def to_dict(self) -> dict[str, Any]:
        """Every key of the model's file, such as "search" and "communication"."""
        return dict(json.loads(self.to_json()))

    def save(self, path: StrPath) -> None:
        """Write the file that the command reads. An earlier file is replaced in one step."""
        self._fit.model.save(checked_path(path))

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_json, (self.to_json(),)

    @property
    def formula(self) -> str:
        """As it was given."""
        return str(self._fields["formula"])

    @property
    def responses(self) -> dict[str, "Model"]:
        """Each response as a model of its own, with the classes and the criteria of the whole."""
        listed = [self._fields, *self._fields.get("other_responses", [])]
        return {
            fields["response"]: Model(self._fit.of_response(index))
            for index, fields in enumerate(listed)
        }

    @property
    def family(self) -> str:
        """The name of the law of the response, such as "normal"."""
        return str(self._fields.get("family", "normal"))

    @property
    def point_mass(self) -> float | None:
        """The response of the last class, if that is a point mass."""
        return self._optional("point_mass")

    @property
    def lower_limit(self) -> float | None:
        """A response at or below this is only known to be so."""
        return self._optional("lower_limit")

    @property
    def upper_limit(self) -> float | None:
        """A response at or above this is only known to be so."""
        return self._optional("upper_limit")

    @property
    def rounded_to(self) -> float | None:
        """The step of a response that is taken as rounded."""
        return self._optional("rounded_to")

    @property
    def terms(self) -> list[str]:
        """The names of the columns of `coefficients`."""
        return list(self._fields["terms"])

    @property
    def k(self) -> int:
        """The number of components. A point mass is not counted."""
        return int(self._fields["k"])

    @property
    def coefficients(self) -> Floats:
        """Components by terms, in the data's units and on the scale of the link."""
        return self._of_components("coefficients")

    @property
    def std_errors(self) -> Floats | None:
        """Of `coefficients`, or None if the fit has none."""
        if self._fields["components"][0]["std_errors"] is None:
            return None
        return self._of_components("std_errors")

    @property
    def sigmas(self) -> Floats:
        """Each component's noise level, or NaN for counts.

        It is a standard deviation, the scale of t, or a gamma's standard deviation over its mean.
        With a formula for it, it is that at the mean of the formula's terms.
        """
        sigmas = self._of_components("sigma")
        return np.where(sigmas > 0, sigmas, np.nan)

    @property
    def sigma_terms(self) -> list[str]:
        """The terms of the formula for the noise level, if there is one."""
        return list(self._fields.get("sigma_terms", []))

    @property
    def sigma_coefficients(self) -> Floats:
        """Components by `sigma_terms`: the coefficients of the log of the noise level."""
        if not self.sigma_terms:
            return np.empty((self.k, 0))
        return self._of_components("sigma_coefficients")

    @property
    def parameter_terms(self) -> dict[str, list[str]]:
        """The terms of each other parameter that has a formula, such as "theta"."""
        return {name: list(own) for name, own in self._fields.get("parameter_terms", {}).items()}

    @property
    def parameter_coefficients(self) -> dict[str, Floats]:
        """For each of those, components by its terms: the coefficients of its link."""
        parts = self._fields["components"][: self.k]
        return {
            name: np.array([part["parameter_coefficients"][name] for part in parts], np.float64)
            for name in self.parameter_terms
        }

    @property
    def dfs(self) -> Floats:
        """Each component's degrees of freedom, or NaN unless the family is t."""
        return self._of_components("df")

    @property
    def thetas(self) -> Floats:
        """Each theta, of a negative binomial or a beta-binomial. Otherwise NaN."""
        return self._of_components("theta")

    @property
    def shapes(self) -> dict[str, Floats]:
        """The family's other shapes by name, such as "skew", "zero_share" or "threshold_2"."""
        each = [part.get("shapes", {}) for part in self._fields["components"]]
        return {name: np.array([own.get(name, np.nan) for own in each]) for name in each[0]}

    @property
    def levels(self) -> list[str]:
        """Those of an ordinal response, from the lowest up. Otherwise empty."""
        return list(self._fields.get("levels", ()))

    @property
    def random_terms(self) -> list[str]:
        """The terms that have random effects, if any."""
        return list(self._fields.get("random_terms", []))

    @property
    def random_covariances(self) -> Floats:
        """Components by random terms by random terms: the covariance of a group's effects."""
        if not self.random_terms:
            return np.empty((self.k, 0, 0))
        return self._of_components("random_covariance")

    @property
    def weights(self) -> Floats:
        """Each class's share of the rows or groups."""
        return self._of_classes("weight")

    @property
    def class_names(self) -> list[str]:
        """Those that `relabel` gave, if any."""
        return [part["name"] for part in self._fields["components"] if part.get("name")]

    @property
    def privacy(self) -> dict[str, float] | None:
        """What a private fit spent: epsilon, delta and rho. Its likelihood and criteria are NaN."""
        return dict(self._fields["privacy"]) if "privacy" in self._fields else None

    @property
    def relative_entropy(self) -> float | None:
        """1 if every class is certain, and 0 if all are equally likely. None for one class."""
        return self._optional("relative_entropy")

    @property
    def class_terms(self) -> list[str]:
        """The names of the columns of `class_coefficients`; none without a class formula."""
        return list(self._fields["class_terms"])

    @property
    def class_coefficients(self) -> Floats:
        """Classes by class terms: the log odds of each class against the first."""
        return self._of_classes("class_coefficients")

    @property
    def log_likelihood(self) -> float:
        """Of the rows that were fitted."""
        return float(np.array(self._fields["log_likelihood"], float))

    @property
    def parameters(self) -> int:
        """The number of free parameters."""
        return int(self._fields["parameters"])

    @property
    def aic(self) -> float:
        """Akaike's criterion. Lower is better."""
        return float(np.array(self._fields["aic"], float))

    @property
    def bic(self) -> float:
        """The Bayesian information criterion. Lower is better."""
        return float(np.array(self._fields["bic"], float))

    @property
    def rows(self) -> int:
        """The number of rows that were fitted."""
        return int(self._fields["rows"])

    @property
    def rows_dropped(self) -> int:
        """The number of rows that were left out for a missing cell."""
        return int(self._fields["rows_dropped"])

    @property
    def distance(self) -> dict[str, float] | None:
        """With objective="wasserstein", the data's distance: its estimate and lower limit."""
        found = self._fields["distance"]
        return None if found is None else dict(found)

    @property
    def converged(self) -> bool:
        """Whether the solver met its tolerance."""
        return bool(self._fields["converged"])

    @property
    def warnings(self) -> list[str]:
        """What the fit warned of."""
        return [message.text for message in self.warning_details]

    @property
    def warning_details(self) -> list[Message]:
        """The same warnings as data, each with its `code`."""
        return worded(self._fields["warning_details"])

    @property
    def history(self) -> dict[str, Floats]:
        """Per round of the winning start: log_likelihood, step, model_gradient, critic_gradient."""
        keys = ("log_likelihood", "step", "model_gradient", "critic_gradient")
        rounds = self._fields["history"]
        return {key: np.array([entry[key] for entry in rounds], np.float64) for key in keys}

    @property
    def selection(self) -> dict[str, NDArray[Any]]:
        """Per k that was fitted: parameters, log_likelihood, aic, bic, icl, entropy, degenerate.

        `score`, the bounded form of BIC that chose k, is NaN where the fit has none.
        """
        types = {"k": int, "parameters": int, "degenerate": bool}
        keys = ["k", "parameters", "log_likelihood", "aic", "bic", "icl", "entropy", "degenerate"]
        keys += ["score", "relative_entropy"]
        fits = self._fields["selection"] or [self._fields]
        return {key: np.array([fit[key] for fit in fits], types.get(key, float)) for key in keys}

    @property
    def each_k(self) -> dict[int, "Model"]:
        """The fit of each k, from a fresh fit with `keep_all`. Otherwise this model alone."""
        models = [self, *(Model(other) for other in self._fit.others)]
        return {model.k: model for model in sorted(models, key=lambda model: model.k)}

    def table(self, name: TableName = "estimates") -> Table:
        """One of the tables of `wmlr show --table`, to print, export or use as a data frame."""
        with naming_arguments():
            return Table(_core.table_of(self._fit.model, str(name)))

    def test(self, hypothesis: str) -> WaldTest:
        """Wald's test of, say, "x@1 = x@2" or "a@1 / b@1", as `wmlr test` does."""
        if not isinstance(hypothesis, str):
            raise refusal("hypothesis", hypothesis, "a string")
        with naming_arguments():
            test = WaldTest._of(_core.wald_test(self._fit.model, hypothesis))
        warn_of(test.warning_details, stacklevel=2)
        return test

    def curves(
        self,
        along: str,
        data: Data | Sequence[Data] | None = None,
        *,
        lowest: float | str | datetime.date | None = None,
        highest: float | str | datetime.date | None = None,
        points: int | None = None,
        at: Mapping[str, object] | None = None,
        level: float | None = None,
        original_scale: bool = False,
        response: str | None = None,
        **reading: Any,
    ) -> Table:
        """Each class's mean along a column, with a confidence band, as `wmlr curves` gives it.

        `at` holds other columns at given values. `data` supplies the means of numeric columns, and
        the range of each class's rows. The ends may be dates. `delimiter` and the like are as in
        `wmlr.fit`. With `original_scale`, the means are of y where the response is such as log(y).
        """
        held = [f"{name}={value}" for name, value in dict(at or {}).items()]
        with naming_arguments():
            options = configured(
                _core.CurveOptions(),
                along=along,
                lowest=None if lowest is None else str(lowest),
                highest=None if highest is None else str(highest),
                points=points,
                at=held,
                original_scale=original_scale,
                level=level,
                response=response,
            )
            reader = Reader([self._reading()], reading, {str(along): "either"})
            sources = [] if data is None else reader.sites(data)
            return Table(_core.class_curves(self._fit.model, options, sources))

    def trajectories(
        self,
        along: str,
        data: Data | Sequence[Data],
        *,
        points: int = 12,
        response: str | None = None,
        **reading: Any,
    ) -> Table:
        """Each class's observed and fitted mean response along a column, such as time.

        More than `points` distinct times are gathered into that many runs.
        """
        if not isinstance(points, numbers.Integral) or not 1 <= points < 2**31:
            raise refusal("points", points, "a whole number, 1 or more")
        with naming_arguments():
            sources = self._sources(data, [str(along)], reading)
            return Table(
                _core.class_trajectories(self._with_first(response), sources, str(along), points)
            )

    def effects(
        self,
        data: Data | Sequence[Data],
        columns: str | Sequence[str] | None = None,
        *,
        response: str | None = None,
        **reading: Any,
    ) -> Table:
        """Average marginal effects, overall and in each class, as `wmlr effects` gives them."""
        with naming_arguments():
            sources = self._sources(data, [], reading)
            return Table(
                _core.marginal_effects(self._with_first(response), sources, _names(columns))
            )

    def profiles(
        self,
        data: Data | Sequence[Data],
        columns: str | Sequence[str],
        *,
        corrected: bool = True,
        **reading: Any,
    ) -> Table:
        """Any columns' means, or their levels' shares, in each class, as `wmlr profile` gives them.

        Those outside the model are `corrected` for errors of classification. "factor(a)" takes
        numbers as levels. `delimiter` and the like are as in `wmlr.fit`.
        """
        names = _names(columns)
        with naming_arguments():
            sources = self._sources(data, names, reading)
            return Table(_core.class_profiles(self._fit.model, sources, names, bool(corrected)))

    def outcome(
        self,
        data: Data | Sequence[Data],
        column: str,
        *,
        adjust: str | Sequence[str] | None = None,
        method: Literal["auto", "bch", "ml"] = "auto",
        **reading: Any,
    ) -> Outcome:
        """Compare the classes on a column outside the model, as `wmlr outcome` does.

        It is corrected for errors of classification by a three-step `method`, and adjusted for the
        columns of `adjust`.
        """
        if not isinstance(column, str):
            raise refusal("column", column, "one name")
        others = _names(adjust)
        with naming_arguments():
            sources = self._sources(data, [column, *others], reading)
            found = _core.class_outcome(self._fit.model, sources, column, others, str(method))
        return Outcome._of(*found)

    def covariates(
        self, data: Data | Sequence[Data], columns: str | Sequence[str], **reading: Any
    ) -> Table:
        """How columns outside the model predict the class, as `wmlr covariates` gives it."""
        names = _names(columns)
        with naming_arguments():
            sources = self._sources(data, names, reading)
            return Table(_core.class_covariates(self._fit.model, sources, names))

    def relabel(
        self, order: Sequence[int] | None = None, names: Sequence[str] | None = None
    ) -> "Model":
        """A copy whose classes are in another order, or have names.

        `order` lists their present numbers, from 1. `names` follow the new order.
        """
        with naming_arguments():
            try:
                return Model(
                    _core.relabelled(self._fit, list(() if order is None else order), _names(names))
                )
            except TypeError:
                raise refusal("order", order, "a list of the classes' numbers") from None

    def summary(self) -> Summary:
        """The estimates with their errors, the criteria and the warnings."""
        return Summary(self._fit.model, self.warnings)

    def coefficient_frame(self, backend: Backend = "pandas") -> Any:
        """One row per parameter, with its error, test against 0 and interval.

        The column `kind` is "coefficient", "sigma", "df", "theta", "random_covariance", "weight",
        or "class" for log odds.
        """
        frame = self.table("estimates").to_dict()
        return to_frame(frame | {"component": list(map(int, frame["component"]))}, backend)

    def plot(self, kind: _plots.Kind = "data", figure: "Figure | None" = None) -> "Figure":
        """Draw one of the report's pictures on `figure`, or on a new one from pyplot.

        "data" shows the rows by class with the lines; "coefficients", the intervals; "residuals",
        those against the fitted values; "noise", their histograms; "certainty", how sure the
        classes are; "criteria", BIC, AIC and ICL against k; "convergence", the history.
        """
        return _plots.plot(self._fit, kind, figure)

    def report(self, path: StrPath | None = None, *, check: "Check | None" = None) -> str:
        """The command's HTML report, which is also written to `path` if one is given.

        `check`, from `wmlr.check`, adds its verdict and picture.
        """
        page = _core.html_report(self._fit, check._section if check else "")
        if path is not None:
            _core.write_file(checked_path(path), page)
        return page

    def predict(
        self,
        data: Data,
        *,
        level: float | None = None,
        original_scale: bool = False,
        keep: str | Sequence[str] | None = None,
        by_group: bool = False,
        mark: bool = False,
        response: str | None = None,
        threads: int | None = None,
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
    ) -> Prediction:
        """Score rows, as `wmlr predict` does. A `level` such as 0.95 adds prediction intervals.

        The data needs the predictors, class covariates and offset. The response and the columns of
        groups and weights are used if it has them. Without the model's column of trials, each row
        is one trial and the response is not used.

        With `original_scale`, a response such as log(y) has its means and intervals given as y.

        `keep` copies columns, and `by_group` gives one entry for each group. Either, or `mark`,
        fills `Prediction.responses`, which is 0 where a class rests on no response.

        `response` names which of several to forecast. The classes rest on all that a row has.

        A Dask frame gives a lazy Dask frame, with the columns of `Prediction.to_frame`.
        """
        kept = as_list(keep)
        others = dict.fromkeys(kept, "labels")
        reader = Reader([self._reading()], reading_among(locals()), others)
        options: dict[str, Any] = {
            "level": level,
            "threads": threads,
            "keep": kept,
            "by_group": by_group,
            "mark": mark,
            "original_scale": original_scale,
            "response": response,
        }
        if is_dask_frame(data):
            from wmlr._dask.prediction import predict_frame

            return cast(Prediction, predict_frame(self, data, reader, options))
        with naming_arguments():
            scored = score(self._fit.model, reader.site(data), **options)
            return replace(scored, index=None if by_group else row_index(data))

    def sample(self, data: Data, *, seed: int = 1) -> tuple[Floats, NDArray[np.int32]]:
        """Draw a response for each row of predictors. Returns those, and their classes from 0.

        Several responses have a column each.
        """
        with naming_arguments():
            source = Reader([self._reading()]).site(data)
            drawn, classes = _core.draw_responses(self._fit.model, source, checked_seed(seed))
        return drawn.T, classes

    def __repr__(self) -> str:
        shown = [key for key in ("family", "random", "point_mass") if key in self._fields]
        options = "".join(f", {key}={self._fields[key]!r}" for key in ["k", *shown])
        formulas = [self.formula, *(of["formula"] for of in self._fields.get("other_formulas", []))]
        title = formulas if len(formulas) > 1 else self.formula
        return f"<wmlr.Model {title!r}{options}, log_likelihood={self.log_likelihood:.2f}>"

    def _repr_html_(self) -> str:
        return self.summary().as_html()

    def _with_first(self, response: str | None) -> _core.Model:
        return self._fit.model.with_response_first(str(response or ""))

    def _optional(self, key: str) -> float | None:
        value = self._fields.get(key)
        return None if value is None else float(value)

    def _of_components(self, key: str) -> Floats:
        """NaN where the family has no such parameter."""
        return np.array(
            [part.get(key) for part in self._fields["components"][: self.k]], np.float64
        )

    def _of_classes(self, key: str) -> Floats:
        return np.array([part[key] for part in self._fields["components"]], np.float64)

    def _sources(
        self, data: Data | Sequence[Data], columns: list[str], reading: Mapping[str, object]
    ) -> list[_core.Source]:
        """With these columns beside the model's own."""
        levels = [name[len("factor(") : -1] for name in columns if name.startswith("factor(")]
        others = dict.fromkeys(levels, "labels") | dict.fromkeys(columns, "either")
        return Reader([self._reading()], reading, others).sites(data)

    def _reading(self) -> tuple[_core.Specification, list[str]]:
        return self._fit.model.specification, self._fields["schema"]["dot_columns"]


def _names(columns: str | Sequence[str] | None) -> list[str]:
    return [str(name) for name in as_list(columns)]


def load(path: StrPath) -> Model:
    """Open a model that `Model.save` or `wmlr fit -o` wrote."""
    return Model(_core.Fit(_core.Model.load(checked_path(path))))
