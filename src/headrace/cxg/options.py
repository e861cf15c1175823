"""What an export or an update is asked to do. `export_cxg` describes each option."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args
from urllib.parse import urlsplit

from headrace.cxg.conditions import Where
from headrace.errors import InputError

Layout = Literal["fast", "compact", "dense", "legacy"]


@dataclass(frozen=True, kw_only=True)
class Options:
    """Raises `InputError` for a value that is wrong whatever the source holds. None keeps everything."""

    layout: Layout = "fast"
    layer: str = ""
    modality: str = ""
    gene_names: str = ""
    title: str = ""
    about: str = ""
    keep_obs: Iterable[str] | None = None
    drop_obs: Iterable[str] = ()
    where: Where = ()
    obs: str = ""
    categorical: Iterable[str] = ()
    embeddings: Iterable[str] | None = None
    gene_sets: str = ""

    def __post_init__(self) -> None:
        if self.layout not in get_args(Layout):
            raise InputError(f"`layout` must be one of {', '.join(get_args(Layout))}, not {self.layout!r}")
        if self.about and not is_link(self.about):
            raise InputError(f"`about` must be a web address that starts with https://, not {self.about!r}")
        for name in ("keep_obs", "drop_obs", "categorical", "embeddings"):
            # An iterator could be read only once, and a single name must not be split into letters.
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))

    def refuse(self, option: str, why: str) -> None:
        """Raises `InputError` if `layer` or `modality` is set for a source that has no such choice."""
        if getattr(self, option) not in ("", "X" if option == "layer" else ""):
            raise InputError(f"{why}: leave `{option}` out")


def is_link(text: str) -> bool:
    """Says whether a text is the address of a web page."""
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.netloc)
