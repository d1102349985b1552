"""What the package raises and warns of."""


class Error(Exception):
    """The base of every error that wmlr raises."""

    code = ""
    """A stable name, for the few errors that a program may want to tell apart."""
    _marked: str | None = None  # The library's sentence, with its options as [[--flag]].


class InputError(Error, ValueError):
    """Bad data, a bad formula or a bad option. The message names the row, column or option."""


class FitError(Error, RuntimeError):
    """The input is valid, but no fit exists."""


class FitWarning(UserWarning):
    """A fit or a prediction was returned, but something about it or its data needs a look."""

    code = ""
    """A stable name, such as "outliers". The command's manual lists them."""
