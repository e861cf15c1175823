"""Decides whether a column of a CSV file holds numbers, booleans or labels."""

import re

import numpy as np

from headrace.cxg.changes import Change
from headrace.cxg.columns import as_categorical, distinct, take
from headrace.cxg.tables.sheet import tidy
from headrace.errors import InputError
from headrace.formats.h5ad import Column

# What a spreadsheet shows where a formula failed.
_ERRORS = frozenset({"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"})
# These are missing values in a column of numbers or booleans. In other columns, NA and None are labels.
_GAPS = _ERRORS | {"", "na", "n/a", "nan", "<na>", "null", "none", "-"}
_BOOLEANS = {"true": True, "false": False}
_SPACES = " \u00a0\u202f'\u2019"


def _number_pattern(point: str, groups: str) -> re.Pattern[str]:
    # A leading zero marks a code, such as 007, which is not a number.
    whole = rf"(?:0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{groups}][0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{point}][0-9]*)?|[{point}][0-9]+)"
    return re.compile(rf"[-+\u2212]?(?:{digits}(?:e[-+]?[0-9]+)?|inf(?:inity)?)", re.IGNORECASE)


# How numbers are written with each decimal sign, and how to make that Python's way.
_STYLES = {
    point: (
        _number_pattern(point, groups + _SPACES),
        str.maketrans(f"{point}\u2212", ".-", groups + _SPACES),
    )
    for point, groups in ((".", ","), (",", "."))
}


def typed_column(
    cells: list[str], element: str, delimiter: str, changes: list[Change], *, as_labels: bool = False
) -> Column:
    """With `as_labels`, only whole numbers are read as numbers, so that clusters 1.1 and 1.10 stay apart.

    A warning quotes values only after a colon, where they can be cut off if some cells are not published.

    Raises:
        InputError: Its numbers can be read in two ways.
    """
    texts, places = distinct(cells)
    texts = list(map(tidy, texts))
    gaps = np.array([text.lower() in _GAPS for text in texts])
    filled = [text for text, gap in zip(texts, gaps, strict=True) if not gap]
    # pandas writes clusters as 1.0 and 2.0 once a cell has none.
    if as_labels and all(re.fullmatch(r"(0|[1-9][0-9]*)\.0", text) for text in filled):
        filled = [text.removesuffix(".0") for text in filled]
    values = None
    if filled and all(text.lower() in _BOOLEANS for text in filled):
        values = np.array([_BOOLEANS[text.lower()] for text in filled])
    elif filled and (not as_labels or all(map(str.isdecimal, filled))):
        values = _numbers(filled, element, delimiter, changes)
    if values is not None:
        return take(Column(values), np.where(gaps, -1, np.cumsum(~gaps) - 1)[places])
    labels = np.array(["" if text.lower() in _ERRORS else text for text in texts], object)
    return take(as_categorical(Column(labels)), places)


def _numbers(texts: list[str], element: str, delimiter: str, changes: list[Change]) -> np.ndarray | None:
    fitting = [point for point, (pattern, _) in _STYLES.items() if all(map(pattern.fullmatch, texts))]
    if not fitting:
        _warn_if_nearly_numbers(texts, element, changes)
        return None
    point = fitting[0]
    if len(fitting) == 2 and (unclear := next((text for text in texts if "," in text or "." in text), "")):
        # Semicolons separate the values where the comma is the decimal sign.
        point = "," if delimiter == ";" else "."
        if point not in unclear:
            raise InputError(
                f"{element} has {unclear!r}, where the separator could mark decimals or thousands. Save the "
                "numbers with a decimal point and no thousands separator, or add the column to `categorical`"
            )
    plain = "\n".join(texts).translate(_STYLES[point][1]).split("\n")
    if point == "," == delimiter:
        # This is also how scanpy names subclusters.
        detail = "it is read as numbers with a decimal comma. If they are labels, add it to `categorical`"
        changes.append(Change("warning", element, detail))
    elif point == ",":
        changes.append(Change("cast", element, "numbers read with a decimal comma"))
    if all(text.lstrip("+-").isdecimal() for text in plain):
        # Longer ones are identifiers, which a float would round.
        return np.array(list(map(int, plain)), np.int64) if max(map(len, plain)) < 19 else None
    _warn_if_merged(texts, point, element, changes)
    return np.array(list(map(float, plain)))


def _warn_if_merged(texts: list[str], point: str, element: str, changes: list[Change]) -> None:
    padded = {text.rstrip("0"): text for text in texts if text.endswith("0") and point in text}
    if short := next((text for text in texts if text in padded), None):
        detail = "it is read as numbers unless you add it to `categorical`, so two different values merge"
        changes.append(Change("warning", element, f"{detail}: {short!r} and {padded[short]!r}"))


def _warn_if_nearly_numbers(texts: list[str], element: str, changes: list[Change]) -> None:
    sample = texts[:1000]
    odd = [text for text in sample if not any(pattern.fullmatch(text) for pattern, _ in _STYLES.values())]
    if len(odd) < len(sample) / 2:
        cause = f"{odd[0]!r} is not a number" if odd else "they are not all written in one way"
        changes.append(Change("warning", element, f"it holds numbers, but is read as labels: {cause}"))
