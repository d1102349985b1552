"""`wmlr flower fit` as a function."""

import inspect
import numbers
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wmlr import _core, _fit
from wmlr._model import Model
from wmlr._options import Components, as_list, naming_arguments, refusal
from wmlr._sources import StrPath, checked_path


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
    if not isinstance(deadline, numbers.Real) or not 0 < deadline <= _command.LONGEST_DEADLINE:
        raise refusal("deadline", deadline, f"above 0 and at most {_command.LONGEST_DEADLINE}")
    if progress not in (True, False):
        raise refusal("progress", progress, "True or False")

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
