"""Points out published columns that may identify a person. It only warns, and removes nothing."""

import re

from headrace.cxg.changes import Change
from headrace.cxg.columns import as_text, sample_rows, take
from headrace.cxg.sources.source import Frame
from headrace.formats.h5ad import Column

# These match whole words of a column's name, in lower case with single spaces.
_NAMES = {
    "a record number": (
        "mrn|ssn|nhs|social security|medical record|insurance|passport|accession (number|no|num)"
        "|(record|chart|hospital|account|case) ?(id|number|no|num|nr)"
        "|patient ?(id|number|no|num|nr)|^patient$"
    ),
    "a person's name": (
        "(first|last|full|family|given|maiden|patient|donor|subject|participant) ?name"
        "|surname|forename|initials|physician|surgeon"
    ),
    "a date in a person's life": (
        "dob|birth|birth ?(date|day)|date of death|(admission|discharge|death|diagnosis|surgery|visit) ?date"
    ),
    "contact details": "e ?mail|(tele)?phone|fax|address|street|zip ?(code)?|post(al)? ?code",
}
_VALUES = {
    "e-mail addresses": r"[^@\s]+@[^@\s]+\.[a-z]{2,}",
    "social security numbers": r"\d{3}-\d\d-\d{4}",
    "telephone numbers": r"\+\d[\d ()-]{8,}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}",
    "record numbers": r"mrn[ _:#-]*\d+",
    "dates": r"((19|20)\d\d-\d\d-\d\d|\d\d?[/.]\d\d?[/.](19|20)\d\d)([ T][\d:.+Z-]+)?",
}


def point_out_identifiers(obs: Frame, changes: list[Change]) -> None:
    """Judges each column by its name and by a sample of its values, and never quotes a value."""
    rows = sample_rows(len(obs.index))
    for name, column in obs.columns.items():
        if reason := _by_name(name) or _by_values(take(column, rows)):
            detail = f"it may identify a person, because {reason}. To leave it out, add it to `drop_obs`"
            changes.append(Change("warning", f"obs/{name}", detail))


def _by_name(name: str) -> str:
    words = " ".join(re.findall("[a-z]+", re.sub("([a-z])([A-Z])", r"\1 \2", name).lower()))
    found = (what for what, pattern in _NAMES.items() if re.search(rf"\b({pattern})\b", words))
    return next((f"its name suggests {what}" for what in found), "")


def _by_values(column: Column) -> str:
    if column.categories is None and column.values.dtype.kind in "biuf":
        return ""
    texts = {text[:200] for text in as_text(column)[0].tolist()} - {"", "nan"}
    for what, pattern in _VALUES.items():
        if sum(bool(re.fullmatch(pattern, text, re.IGNORECASE)) for text in texts) > len(texts) / 2:
            return f"its values look like {what}"
    return ""
