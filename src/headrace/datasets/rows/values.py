"""Spells a value the same way whatever type it was saved in, so that keys compare between formats.

`spelled` is the definition. `spelled_column` gives the same for a whole Arrow array, and is quicker.
"""

import datetime
import hashlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Text that may be another way to write a number, a truth value, a time or a list. `007` is not: it is a code.
_ODD = (
    r"^(?:[+-]?(?:(?:0|[1-9][0-9]*)\.(?:[0-9]*0)?|\.[0-9]+|[0-9]\.[0-9]+[eE][+-]?[0-9]{1,3}|[0-9][eE][+-][0-9]{1,3})|-0"
    r"|\+[1-9][0-9]*|[0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]*0|NULL|null|\\N"
    r"|True|TRUE|False|FALSE|nan|NaN|[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9:.Z+ -]*(?:UTC)?"
    r"|[\[{][\s\S]*)$"
)
_is_odd = re.compile(_ODD).match
# A float32 needs at most nine digits. A fraction with more may be one that was widened to a float64.
_FRACTION = r"^-?(?:0|[1-9][0-9]*)\.[0-9]+$"
_is_fraction = re.compile(_FRACTION).match
_FLOAT32_DIGITS = 9
_FORMS = {"times": re.compile(rb"\d{4}-\d\d-\d\d( \d\d:[\d:.]+)?"), "truth values": re.compile(b"true|false")}
_WORDS = {"true": "true", "false": "false", "nan": "", "null": "", "\\n": ""}
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))

# Gives the value of the media file at a path, or None if the dataset has no such file.
Media = Callable[[str], str | None]


def media_value(sha256: str) -> str:
    return f"sha256:{sha256}"


def spelled(value: Any, media: Media) -> str:
    """Returns a value as text. Null, NaN and blank text are empty."""
    if isinstance(value, bytes):
        try:
            value = value.decode()
        except UnicodeDecodeError:
            return media_value(hashlib.sha256(value).hexdigest())
    if isinstance(value, Mapping) and value.keys() == {"bytes", "path"}:
        # How Hugging Face stores an image or a recording. Its name is no part of what it is.
        if isinstance(value["bytes"], bytes):
            return media_value(hashlib.sha256(value["bytes"]).hexdigest())
        return media(str(value["path"])) or spelled(value["path"], media)
    if isinstance(value, list) and value and isinstance(value[0], tuple):
        # Arrow gives a map as its pairs.
        value = {spelled(name, media): part for name, part in value}
    if isinstance(value, Mapping):
        parts = {str(name): spelled(part, media) for name, part in value.items()}
        return json.dumps({name: part for name, part in sorted(parts.items()) if part}, ensure_ascii=False)
    if isinstance(value, list | tuple):
        return "[" + ", ".join(_item(part, media) for part in value) + "]"
    text = _tidied(value)
    text = _respelled(text, media) if _is_odd(text) else text
    return _narrowed(text) if len(text) > _FLOAT32_DIGITS + 1 and _is_fraction(text) else text


def form_of(value: bytes) -> str:
    """Names the kinds of spelled value that other programs also write as numbers or letters."""
    return next((name for name, pattern in _FORMS.items() if pattern.fullmatch(value)), "other values")


def _tidied(value: Any) -> str:
    return "" if value is None else normalize("NFC", str(value).strip().replace("\r\n", "\n"))


def _narrowed(text: str) -> str:
    """Spells a float32 that was widened, such as 0.10000000149011612, as it was before."""
    wide = float(text)
    if len(text.lstrip("-0.").replace(".", "")) <= _FLOAT32_DIGITS or abs(wide) > 1 << 24:
        return text
    narrow = np.float32(wide)
    return np.format_float_positional(narrow, trim="-") if float(narrow) == wide else text


def _item(value: Any, media: Media) -> str:
    text = spelled(value, media)
    return text if text.startswith(("[", "{")) else json.dumps(text, ensure_ascii=False)


def _respelled(text: str, media: Media) -> str:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    with suppress(ValueError, ArithmeticError, RecursionError):
        if text[0] in "[{":
            return spelled(json.loads(text), media)
        if text[2:3] == ":":
            return text.rstrip("0").removesuffix(".")
        if ":" in text:
            moment = datetime.datetime.fromisoformat(text.removesuffix("UTC").rstrip())
            if moment.tzinfo:
                moment = moment.astimezone(datetime.UTC).replace(tzinfo=None)
            # Digits past the microseconds, which `datetime` drops.
            finer = re.search(r"\.\d{6}(\d*[1-9])", text)
            if finer:
                return moment.isoformat(" ", "microseconds") + finer[1]
            return str(moment).removesuffix(" 00:00:00")
        digits = f"{Decimal(text):f}"
        digits = digits.rstrip("0").removesuffix(".") if "." in digits else digits
        return "0" if digits == "-0" else digits
    return text


def spelled_column(values: Sequence[Any] | Any, media: Media, *, as_text: bool = False) -> list[bytes]:
    """Spells a list or an Arrow array, as UTF-8. With `as_text`, `1.10` and `1.1` stay different."""
    if isinstance(values, pa.Array):
        if pa.types.is_dictionary(values.type):
            values = values.dictionary_decode()
        if not pa.types.is_nested(values.type):
            # Arrow writes a float32 with the fewest digits that give it back, as a CSV writer does.
            with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
                texts = values.cast(pa.large_string())
                return (
                    _utf8(texts)
                    if pa.types.is_integer(values.type)
                    else _spelled_texts(texts, media, as_text)
                )
        values = _short_floats(values).to_pylist()
    return [
        (_tidied(value) if as_text else spelled(value, media)).encode(errors="surrogatepass")
        for value in values
    ]


def _utf8(texts: Any) -> list[bytes]:
    values: list[bytes] = texts.cast(pa.large_binary()).to_pylist()
    return [value or b"" for value in values] if texts.null_count else values


def _spelled_texts(texts: Any, media: Media, as_text: bool) -> list[bytes]:
    """Uses Arrow to find the few values that need a new spelling, and passes only those to Python."""
    texts = pc.utf8_trim(texts, _SPACES)
    values = _utf8(texts)
    untidy = pc.invert(pc.string_is_ascii(texts))
    if b"\r" in (texts.buffers()[2] or pa.py_buffer(b"")).to_pybytes():
        untidy = pc.or_(untidy, pc.match_substring(texts, "\r"))
    for at in pc.indices_nonzero(untidy).to_pylist():
        values[at] = _tidied(values[at].decode()).encode()
    if as_text:
        return values
    special = pc.indices_nonzero(pc.match_substring_regex(texts, f"{_ODD}|{_FRACTION}"))
    if not len(special):
        return values
    some = texts.take(special)
    odd = pc.match_substring_regex(some, _ODD)
    wide = some.filter(pc.invert(odd)).cast(pa.float64())
    widened = pc.equal(wide, wide.cast(pa.float32(), safe=False).cast(pa.float64()))
    for at in (*special.filter(odd).to_pylist(), *special.filter(pc.invert(odd)).filter(widened).to_pylist()):
        values[at] = spelled(values[at], media).encode(errors="surrogatepass")
    return values


def _short_floats(values: Any) -> Any:
    """Keeps a list of float32, such as an embedding, from gaining digits as Python's floats."""
    if getattr(values.type, "value_type", None) == pa.float32():
        with suppress(pa.ArrowNotImplementedError):
            return values.cast(pa.large_list(pa.string()))
    return values
