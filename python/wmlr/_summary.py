"""A fit as tables in the manner of statsmodels, for a terminal or a notebook."""

import html
import json
from typing import Any

from wmlr import _core
from wmlr._options import ARGUMENTS

Table = list[list[str]]

_TITLE = "Mixed Linear Regression Results"
_LEAST_WIDTH = 78


class Summary:
    """Print it, or leave it as the last value of a notebook's cell."""

    def __init__(self, fields: dict[str, Any]) -> None:
        summary = _core.summarize(_core.Model.from_json(json.dumps(fields)))
        self._setting = _lines(summary.setting)
        self._tables = [
            *_component_tables(summary, fields["level"]),
            *map(_titled, summary.tables),
            _criteria_table(summary),
        ]
        self._notes = _lines(summary.course)
        if fields["class_terms"]:
            self._notes.append("Log odds are against component 1.")
        self._notes += [
            f"Warning: {_core.with_keywords(text, ARGUMENTS)}" for text in fields["warnings"]
        ]

    def as_text(self) -> str:
        """Plain text, in columns."""
        first_width = max(len(row[0]) for table in self._tables for row in table)
        width = max(_LEAST_WIDTH, *(len(_aligned(t, 0, first_width)[0]) for t in self._tables))
        lines = [_TITLE.center(width), "=" * width, *self._setting]
        for table in self._tables:
            header, *rows = _aligned(table, width, first_width)
            lines += ["=" * width, header, "-" * width, *rows]
        lines += ["=" * width, *self._notes]
        return "\n".join(_core.printable(line).rstrip() for line in lines)

    def as_html(self) -> str:
        """A fragment of HTML, in which names from the data stay text."""
        # MathJax would typeset what stands between two dollar signs.
        parts = ['<div class="tex2jax_ignore mathjax_ignore">', _element("h4", _TITLE)]
        parts += [_element("div", line) for line in self._setting]
        for header, *rows in self._tables:
            parts.append(
                f"<table><thead>{_html_rows([header], 'th')}</thead>"
                f"<tbody>{_html_rows(rows, 'td')}</tbody></table>"
            )
        return "\n".join([*parts, *(_element("div", note) for note in self._notes), "</div>"])

    def __repr__(self) -> str:
        return self.as_text()

    def _repr_html_(self) -> str:
        return self.as_html()


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{html.escape(text)}</{tag}>"


def _html_rows(rows: Table, tag: str) -> str:
    return "".join(f"<tr>{''.join(_element(tag, cell) for cell in row)}</tr>" for row in rows)


def _aligned(table: Table, width: int = 0, first_width: int = 0) -> list[str]:
    """Lines of one length. All columns but the first are flush right, and share any room."""
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    first = max(first, first_width)
    for _ in range(width - first - sum(widths) - 2 * len(widths)):
        widths[widths.index(min(widths))] += 1
    return [
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in table
    ]


def _lines(facts: list[_core.Fact]) -> list[str]:
    lines: list[str] = []
    for fact in facts:
        lines.append(f"{fact.name}: {fact.text}" if fact.name else f"{lines.pop()}; {fact.text}")
    return lines


def _estimate_row(row: _core.Estimate) -> list[str]:
    name = f"log odds: {row.term}" if row.kind == "class" else row.term
    cells = ["0.000" if cell == "<0.001" else cell for cell in row.cells]  # As statsmodels has it.
    return [f"{name} (shared)" if row.shared else name, *cells]


def _component_tables(summary: _core.Summary, level: float) -> list[Table]:
    tail = (1 - level) / 2
    header = ["coef", "std err", "z", "P>|z|", f"[{tail:.8g}", f"{1 - tail:.8g}]"]
    return [
        [[name, *header], *map(_estimate_row, rows)]
        for name, rows in zip(summary.component_names, summary.components, strict=True)
    ]


def _titled(table: _core.ResultTable) -> Table:
    header, *rows = table.lines
    return [[table.title, *header[1:]], *rows]


def _criteria_table(summary: _core.Summary) -> Table:
    rows = [[" ".join([row.cells[0], *row.marks]), *row.cells[1:]] for row in summary.criteria]
    return [summary.criteria_headings, *rows]
