"""The libraries that only some calls need."""

import importlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType
from typing import Any, Literal

from wmlr._errors import InputError

Backend = Literal["pandas", "polars"]


def require(module: str, purpose: str, package: str = "") -> ModuleType:
    """Import a module, or say what to install."""
    package = package or module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs {package}; run: pip install {package}", name=package
        ) from error


@contextmanager
def reading_with(extra: str, path: str) -> Iterator[None]:
    """Whatever the extra's library says against the file becomes an InputError."""
    kind = {"excel": "a workbook", "stata": "a Stata file", "spss": "an SPSS file"}[extra]
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except ImportError as error:
        raise InputError(f"{path}: {error} (see the extra [{extra}] of wmlr)") from None
    except Exception as error:  # Each library has errors of its own.
        raise InputError(f"{path} cannot be read as {kind}: {error}") from None


def to_frame(columns: Mapping[str, Any], backend: Backend) -> Any:
    if backend not in ("pandas", "polars"):
        raise InputError(f"backend is {backend!r}, but must be 'pandas' or 'polars'")
    return require(backend, "this data frame").DataFrame(columns)
