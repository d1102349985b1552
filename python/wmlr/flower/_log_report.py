"""`wmlr flower log`: what has left a site, fit by fit, for its operator to read."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from pathlib import Path

from wmlr import _core
from wmlr.flower._budget import LEDGER, read_ledger
from wmlr.flower._sent_log import Entry, read_entries


def print_log(folder: Path) -> None:
    # The analyst chooses a fit's name, so a change of model or of masks within it starts a block.
    fits: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
    for entry in read_entries(folder):
        fits[tuple(entry.get(key, "") for key in ("fit", "specification", "roster"))].append(entry)
    if not fits:
        print("Nothing has left this site.")
    for (_, specification, roster), entries in fits.items():
        first, last = (f"{entries[end]['time']:%Y-%m-%d %H:%M:%S}" for end in (0, -1))
        print(f"{first} to {last} UTC")
        for label, text in *_model(specification), *_what_left(entries, roster):
            print(_core.printable(f"  {label:<15} {text}".encode(errors="replace").decode()))
    if (folder / LEDGER).exists():
        for entry in deque(read_ledger(folder / LEDGER), maxlen=1):
            print(f"In all, {entry['total']}.")


def _model(specification: str) -> list[tuple[str, object]]:
    try:
        members = json.loads(specification).items()
    except (ValueError, AttributeError):
        return [("question", "malformed")]
    return [
        (name.replace("_", " "), value)
        for name, value in members
        if (value or type(value) is float) and value != "global"
    ]


def _shapes(entry: Entry) -> Iterator[str]:
    """What each design of a question adds to the model as written."""
    written = _model(entry["specification"]) if "shapes" in entry else []
    for variant, *_ in json.loads(entry.get("shapes", "[]")):
        if variant:
            yield ", ".join(
                f"{name} {value}" for name, value in _model(variant) if (name, value) not in written
            )


def _what_left(entries: list[Entry], roster: str) -> Iterator[tuple[str, str]]:
    answered = [entry for entry in entries if "refusal" not in entry]
    if answered:
        yield (
            "masks",
            f"roster {roster}" if roster else "none: the analyst saw this site's own sums",
        )
    described = (entry["description"] for entry in answered if "description" in entry)
    yield from dict.fromkeys(line for fields in described for line in _described(fields, roster))
    for shape in dict.fromkeys(shape for entry in answered for shape in _shapes(entry)):
        yield "shape tried", shape
    if summed := [entry for entry in answered if "sums" in entry]:
        numbers = sum(entry["sums"]["count"] for entry in summed)
        yield "sums", f"{numbers:,} numbers in {len(summed):,} answer{'s' * (len(summed) > 1)}"
    if measured := [entry for entry in summed if entry.get("fewest_rows") is not None]:
        least = min(measured, key=lambda entry: entry["fewest_rows"])
        yield (
            "fewest people",
            f"{least['fewest_rows']:.1f} behind any sum, in round {least['round']}",
        )
    if any("fewest_rows" not in entry for entry in summed):
        yield "fewest people", "not recorded by the release that answered"
    if withheld := sum(entry.get("withheld", 0) for entry in summed):
        yield "withheld", f"{withheld:,} of the queries"
    reasons = sum((Counter(entry.get("reasons", {})) for entry in answered), Counter[str]())
    for reason, times in reasons.most_common():
        yield "because", reason + (f" ({times:,} times)" if times > 1 else "")
    if margins := sum(entry["margins"]["count"] for entry in answered if "margins" in entry):
        yield "margins", f"{margins:,} blinded numbers, to judge the totals"
    for refusal, times in Counter(entry.get("refusal") for entry in entries).items():
        if refusal:
            yield "refused", refusal + (f" ({times} times)" if times > 1 else "")


def _described(description: Entry, roster: str) -> Iterator[tuple[str, str]]:
    if columns := description["dot_columns"]:
        yield "'.' stands for", ", ".join(columns)
    if not roster:
        yield "rows", f"{description['rows']:,} complete, {description['rows_dropped']:,} dropped"
        for cells in description["missing"]:
            yield "missing", f"{cells['column']}: {cells['rows']:,}"
    for variable in description["variables"]:
        counts = zip(variable["levels"], variable["level_rows"], strict=True)
        if levels := [level if roster else f"{level} ({rows:,})" for level, rows in counts]:
            yield "levels", f"{variable['name']}: {', '.join(levels)}"
    for column in description.get("profiled", []):
        if column["levels"]:
            yield "levels", f"{column['name']}: {', '.join(column['levels'])}"
    if digests := len(description["group_labels"]):
        yield "group digests", f"{digests:,}"
    for warning in description["warnings"]:
        yield "warning", warning
