"""`wmlr flower fit` and `wmlr flower covariates` as functions."""

import inspect
import numbers
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wmlr import _core, _fit
from wmlr._model import Model
from wmlr._options import Components, as_list, naming_arguments, refusal
from wmlr._sources import StrPath, checked_path
from wmlr._tables import Table


def _check_asking(deadline: float, progress: bool) -> None:
    from wmlr.flower import _command

    if not isinstance(deadline, numbers.Real) or not 0 < deadline <= _command.LONGEST_DEADLINE:
        raise refusal("deadline", deadline, f"above 0 and at most {_command.LONGEST_DEADLINE}")
    if progress not in (True, False):
        raise refusal("progress", progress, "True or False")


def fit(
    formula: str | Sequence[str],
    study: StrPath,
    k: Components | None = None,
    *,
    sites: str | Sequence[str] | None = None,
    deadline: float = 600,
    checkpoint: StrPath | None = None,
    resume: bool = False,
    progress: bool = False,
    **options: Any,
) -> Model:
    """Fit a mixture across a study's sites, as the command `wmlr flower fit` does.

    Parameters
    ----------
    formula, k, **options
        As in `wmlr.fit`, but for bootstraps, and for how a table is read, which each site decides.
    study
        The folder that `wmlr flower init` made. The fit is masked if that holds a roster.
    sites
        The names of those to ask. By default, all.
    deadline
        The longest wait for a site in one round, in seconds.
    checkpoint, resume
        Where the rounds so far are kept, by default in the study; and whether to go on from there.
    progress
        Whether to show the rounds, and the sites that are awaited, on standard error.

    Raises
    ------
    Error
        A site refused, or did not answer in time. Otherwise as in `wmlr.fit`.
    """
    from wmlr.flower import _command

    _command.require_extra()
    if idle := options.keys() & set(_core.CsvFormat.keywords()):
        raise TypeError(f"there is no argument {min(idle)!r}: each site reads its own table")
    given = inspect.signature(_fit.fit).bind(formula, None, k, **options)
    given.apply_defaults()
    _check_asking(deadline, progress)

    with naming_arguments():
        asked = _core.FlowerFit.for_python(
            _fit.fit_settings(given.arguments),
            _fit.privacy_among(given.arguments),
            Path(checked_path(study)),
            [str(name) for name in as_list(sites)],
            float(deadline),
            None if checkpoint is None else Path(checked_path(checkpoint)),
            bool(resume),
            not progress,
        )
        _command.fit_study(asked)
    assert asked.result is not None
    return _fit.finished_model(asked.result)


def covariates(
    model: Model,
    study: StrPath,
    columns: str | Sequence[str],
    *,
    sites: str | Sequence[str] | None = None,
    deadline: float = 600,
    progress: bool = False,
) -> Table:
    """How columns that a study's sites offer predict the class, as in `wmlr flower covariates`.

    Parameters
    ----------
    model, columns
        As in `Model.covariates`.
    study, sites, deadline, progress
        As in `wmlr.flower.fit`.

    Raises
    ------
    Error
        A site refused, withheld sums or did not answer in time, or the odds are not finite.
    """
    from wmlr.flower import _command

    _command.require_extra()
    if not isinstance(model, Model):
        raise refusal("model", model, "a wmlr.Model")
    _check_asking(deadline, progress)
    with naming_arguments():
        asked = _core.FlowerCovariates.for_python(
            model._fit.model,
            Path(checked_path(study)),
            [str(name) for name in as_list(columns)],
            [str(name) for name in as_list(sites)],
            float(deadline),
            not progress,
        )
        return Table(_command.profile_study(asked).result())
