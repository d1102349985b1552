"""Stata and SPSS files, through pyreadstat. A value is its code, and a label only names it."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wmlr import _core
from wmlr._columns import Floats, Values
from wmlr._errors import InputError
from wmlr._file_dates import spss_times, stata_times
from wmlr._optional import reading_with, require

_PROGRAMS = {"stata": ("read_dta", stata_times), "spss": ("read_sav", spss_times)}
# What questionnaires call the lack of an answer. A label may start with its own code.
_NO_ANSWER = re.compile(
    r"[\W\d]*(refus(ed|al)|declined|(do not|don.?t|doesn.?t) know|dk|no answer|n/?a|missing"
    r"|unknown|not (answered|applicable|asked|ascertained|available|known|reported|stated)"
    r"|inapplicable|does not apply|prefer not|skipped|can.?t (choose|say)|niu|not in universe)\b",
    re.IGNORECASE,
)
# The label of an amount that stands for all beyond it, such as "90 or older".
_OPEN_END = re.compile(r"\d\s*\+|\d.* (or|and) (more|older|over|above|less|younger|under|below)")


class CodedFile:
    def __init__(self, path: str, extra: str, warn: Callable[[dict[str, Any]], None]) -> None:
        self._path = path
        self._warn = warn
        function, self._times = _PROGRAMS[extra]
        with reading_with(extra, path):
            read = getattr(require("pyreadstat", "reading it"), function)
            self._frame, self._about = read(
                str(Path(path).absolute()), disable_datetime_conversion=True
            )
        self.header: list[str] = list(self._frame.columns)
        self.rows = len(self._frame)

    def read(self, place: int, wanted: _core.ForeignColumn) -> Values:
        """A column whose values all have labels has levels, unless the model needs numbers."""
        name = self.header[place]
        storage = self._about.readstat_variable_types[name]
        is_text = storage == "string"
        labels = self._labels(name, str if is_text else int | float)
        blanks = _spelt(wanted.missing, labels, str if is_text else float)
        if is_text:
            codes = self._frame[name].to_numpy(object, na_value="")
            codes = np.where(np.isin(codes, blanks), "", codes)
        else:
            codes = self._frame[name].to_numpy(np.float32 if storage == "float" else np.float64)
            codes = np.where(np.isin(codes, np.array(blanks, codes.dtype)), np.nan, codes)
            if (times := self._as_times(name, codes.astype(np.float64))) is not None:
                return times, None
        if not labels:
            return codes, None
        present = np.unique(codes[codes != "" if is_text else ~np.isnan(codes)]).tolist()
        named = [code in labels for code in present]
        as_levels = is_text or wanted.use == "labels" or (wanted.use == "either" and all(named))
        if not (any(named) and as_levels):
            if any(named):
                self._check_labelled_amounts(name, present, labels, wanted)
                if wanted.use == "either":
                    self._warn_of_numbers(name, present, labels)
            return codes, None
        names = _level_names(present, labels)
        return np.array([names.get(code) for code in codes.tolist()], object), list(names.values())

    def _warn_of_numbers(self, name: str, present: list[float], labels: Mapping[Any, str]) -> None:
        """If so many values have labels that the column may be meant as levels."""
        plain = [code for code in present if code not in labels]
        if 2 * len(plain) < len(present):
            facts = {"values": {"value": plain[0]}, "detail": _core.formula_name(name)}
            self._warn({"code": "labels-as-numbers", "terms": [name], **facts})

    def _check_labelled_amounts(
        self,
        name: str,
        present: list[float],
        labels: Mapping[Any, str],
        wanted: _core.ForeignColumn,
    ) -> None:
        """A code for no answer is known by its label, or in any language by lying far apart."""
        real = _spelt(wanted.real, labels, float)
        present = [code for code in present if code not in real]
        unanswered = [code for code in present if _NO_ANSWER.match(labels.get(code, ""))]
        strays, far = _labelled_strays([c for c in present if c not in unanswered], labels)
        if not (codes := sorted(unanswered + strays if far else unanswered) or strays):
            return
        first, *others = [f"'{name}={_written(code)}'" for code in codes]
        detail = (
            f"is read as numbers, so {labels[codes[0]]!r} counts as {_written(codes[0])}; "
            f"if it means missing, pass [[--na {first}]], and otherwise [[--real {first}]]"
            + (f". The same goes for {', '.join(others)}" if others else "")
        )
        if unanswered or far:
            raise InputError(f"{self._path}: column {name!r} {detail}")
        self._warn({"code": "missing-code", "terms": [name], "detail": detail})

    def _labels(self, name: str, kind: Any) -> dict[Any, str]:
        """Stata also labels its missing values, such as .a, and those have text for a code."""
        labels = self._about.variable_value_labels.get(name, {}).items()
        return {code: text for code, text in labels if isinstance(code, kind) and text.strip()}

    def _as_times(self, name: str, values: Floats) -> NDArray[Any] | None:
        try:
            return self._times(values, self._about.original_variable_types[name] or "")
        except ValueError as error:
            raise InputError(f"{self._path}: column {name!r} {error}") from None


def _spelt(spellings: Sequence[str], labels: Mapping[Any, str], kind: type) -> list[Any]:
    """The codes that these name, each by its label or as it is written."""
    codes = [code for code, label in labels.items() if label in spellings]
    for spelling in spellings:
        with suppress(ValueError):
            codes.append(kind(spelling))
    return codes


def _written(code: str | float) -> str:
    return code if isinstance(code, str) else _core.number_label(code)


def _level_names(present: list[Any], labels: Mapping[Any, str]) -> dict[Any, str]:
    """A name for each code, in their order. Codes that share a label add themselves to it."""
    names = {code: labels.get(code, _written(code)) for code in sorted({*labels, *present})}
    while shared := {name for name, count in Counter(names.values()).items() if count > 1}:
        names |= {c: f"{names[c]} ({_written(c)})" for c in labels if names[c] in shared}
    return names


def _labelled_strays(present: list[float], labels: Mapping[Any, str]) -> tuple[list[float], bool]:
    """The values beyond the one widest gap, if each has a label, as 99 "Refused" has among ages.

    They are far if that gap is over twice any other, and over a quarter of the others' range.
    """
    gaps = np.diff(present)
    if len(gaps) < 2 or np.count_nonzero(gaps == gaps.max()) > 1:
        return [], False
    cut = int(gaps.argmax()) + 1
    fewer, others = sorted([present[cut:], present[:cut]], key=len)
    if not all(code in labels and not _OPEN_END.search(labels[code]) for code in fewer):
        return [], False
    return fewer, bool(gaps.max() > max(2 * np.sort(gaps)[-2], (others[-1] - others[0]) / 4))
