"""A fit as the library lays it out, for a terminal or a notebook."""

import html

from wmlr import _core


class Summary:
    """Print it, or leave it as the last value of a notebook's cell."""

    def __init__(self, model: _core.Model, warnings: list[str]) -> None:
        self._text, self._html = _core.summary_text_and_html(model)
        self._warnings = [f"Warning: {_core.printable(text)}" for text in warnings]

    def as_text(self) -> str:
        """What `wmlr fit` prints, with Python's names for options, and then the warnings."""
        return "\n".join([self._text, *self._warnings]).rstrip()

    def as_html(self) -> str:
        """The tables of the report, as HTML in which names from the data stay text."""
        notes = "".join(f"<p>{html.escape(text)}</p>" for text in self._warnings)
        # MathJax would typeset what stands between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{self._html}{notes}</div>'

    def __repr__(self) -> str:
        return self.as_text()

    def _repr_html_(self) -> str:
        return self.as_html()
