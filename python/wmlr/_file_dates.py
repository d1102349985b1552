"""The dates of Stata and SPSS files, which are numbers that only a display format marks.

pyreadstat converts those of a few formats, and leaves the rest counted from 1960 or 1582.
"""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wmlr._columns import Floats

_DAY = 86_400  # Seconds.
_STATA_ORIGIN = np.datetime64("1960-01-01")
_SPSS_ORIGIN = np.datetime64("1582-10-14")
_MOST_YEARS = 10_000  # Both programs end with the year 9999.

_SPSS_DATES = {"DATE", "ADATE", "EDATE", "JDATE", "SDATE", "QYR", "MOYR", "WKYR"}
_SPSS_INSTANTS = {"DATETIME", "YMDHMS"}
_SPSS_DURATIONS = {"TIME", "DTIME", "MTIME"}
_MONTHS_IN = {"m": 1, "q": 3, "h": 6}

# The months that began with a leap second behind them.
_AFTER_LEAP_SECONDS = np.array(
    [f"{year}-01" for year in (*range(1973, 1981), 1988, 1990, 1991, 1996, 1999, 2006, 2009, 2017)]
    + [f"{year}-07" for year in (1972, 1981, 1982, 1983, 1985, 1992, 1993, 1994, 1997, 2012, 2015)],
    "datetime64[s]",
)


def stata_times(values: Floats, display: str) -> NDArray[Any] | None:
    """Dates, or durations in days, or None for plain numbers, years included.

    A week, month, quarter or half-year is its first day.
    """
    unit = re.match(r"%-?t?([cCdwmqhb])", display)
    match unit and unit[1]:
        case "d":
            return _STATA_ORIGIN + _span(np.floor(values) * _DAY)
        case "c" | "C" if "HH" in display.upper() and not np.any(abs(values) > 1000 * _DAY):
            return values / 1000 / _DAY  # A time of day, on no date but Stata's origin.
        case "c":
            return _STATA_ORIGIN + _span(values / 1000)
        case "C":  # This clock counts the leap seconds.
            clock = _STATA_ORIGIN + _span(values / 1000)
            leaps = np.sort(_AFTER_LEAP_SECONDS) + np.arange(1, len(_AFTER_LEAP_SECONDS) + 1)
            return np.asarray(clock - np.searchsorted(leaps, clock, "right").astype("m8[s]"))
        case "w":  # A year has 52 weeks, of which the first starts on 1 January.
            years, weeks = np.divmod(np.floor(values), 52)
            return _months_after_1960(12 * years) + _span(weeks * 7 * _DAY)
        case "m" | "q" | "h" as period:
            return _months_after_1960(np.floor(values) * _MONTHS_IN[period])
        case "b":
            raise ValueError("counts the days of a business calendar; convert it with dofb()")
    return None


def spss_times(values: Floats, display: str) -> NDArray[Any] | None:
    """Dates, or durations in days, or None for plain numbers. SPSS counts both in seconds."""
    name = display.rstrip("0123456789.")
    if name in _SPSS_DATES:
        return _SPSS_ORIGIN + _span(values // _DAY * _DAY)
    if name in _SPSS_INSTANTS:
        return _SPSS_ORIGIN + _span(values)
    return values / _DAY if name in _SPSS_DURATIONS else None


def _span(seconds: Floats) -> NDArray[np.timedelta64]:
    _require_in_calendar(seconds / (366 * _DAY))
    return np.round(seconds * 1000).astype("timedelta64[ms]")


def _months_after_1960(months: Floats) -> NDArray[np.datetime64]:
    _require_in_calendar(months / 12)
    return np.asarray(np.datetime64("1960-01") + months.astype("timedelta64[M]"), "datetime64[ms]")


def _require_in_calendar(years: Floats) -> None:
    if np.any(beyond := abs(years) > _MOST_YEARS):
        raise ValueError(f"has a date's format, but row {np.argmax(beyond) + 1} holds no date")
