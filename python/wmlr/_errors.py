"""What the package raises and warns of."""


class Error(Exception):
    """The base of every error that wmlr raises."""


class InputError(Error, ValueError):
    """Bad data, a bad formula or a bad option. The message names the row, column or option."""


class FitError(Error, RuntimeError):
    """The input is valid, but no fit exists."""


class FitWarning(UserWarning):
    """A fit or a prediction was returned, but something about it or its data needs a look."""
