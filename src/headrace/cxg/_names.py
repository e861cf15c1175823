"""Makes names unique, and says which name was meant."""

import difflib
from collections.abc import Collection, Container, Sequence
from itertools import count

from headrace.errors import InputError

_SHOWN = 12


def free_name(name: str, taken: Container[str], separator: str = "_") -> str:
    """Returns `name`, or the first of `name_1`, `name_2` and so on that is not taken."""
    if name not in taken:
        return name
    return next(new for number in count(1) if (new := f"{name}{separator}{number}") not in taken)


def listing(names: Collection[str]) -> str:
    """Joins the first few names, and counts the rest."""
    shown = ", ".join(repr(name) for name, _ in zip(names, range(_SHOWN), strict=False))
    return shown + (f" and {len(names) - _SHOWN:,} more" if len(names) > _SHOWN else "") or "none"


def unknown(owner: str, noun: str, missing: Sequence[str], known: Collection[str]) -> InputError:
    """Returns the error for names that are not there, with the likely spelling of the first."""
    # Comparing with millions of cell names would take minutes.
    folded = {name.casefold(): name for name in known} if len(known) <= 100_000 else {}
    close = difflib.get_close_matches(missing[0].casefold(), folded, n=1, cutoff=0.75)
    advice = f"Did you mean {folded[close[0]]!r}?" if close else f"It has {listing(known)}"
    return InputError(f"{owner} has no {noun} {listing(missing)}. {advice}")
