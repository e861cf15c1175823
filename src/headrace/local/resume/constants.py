"""Digests a constant whose value does not follow from its source, such as settings read from a file."""

import hashlib
import inspect
import io
import pickle  # noqa: TID251 (only to digest a value; nothing is stored or unpickled)
import types
from typing import Any


class _Describer(pickle.Pickler):
    def persistent_id(self, value: Any) -> Any:
        """Code goes by its name, since its source is compared. A set's order differs between processes."""
        if isinstance(value, types.FunctionType | types.ModuleType | type):
            return f"{getattr(value, '__module__', '')}.{getattr(value, '__qualname__', value.__name__)}"
        if isinstance(value, set | frozenset):
            return ",".join(sorted(map(_digest, value)))
        return None


def _digest(value: Any) -> str:
    described = io.BytesIO()
    _Describer(described, protocol=4).dump(value)
    return hashlib.sha256(described.getbuffer()).hexdigest()[:32]


def digest_of_constant(value: Any) -> str:
    """Raises whatever the value does when it cannot be described, as a connection cannot."""
    value = getattr(value, "python_func", value)
    if inspect.isclass(value):
        members = {name: member for name, member in vars(value).items() if not name.endswith("__")}
        fields = getattr(value, "model_fields", None)
        data = {n: m for n, m in members.items() if not hasattr(m, "__get__") and n != "_abc_impl"}
        value = [data, repr(fields)]
    elif inspect.isfunction(value):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        value = [value.__qualname__, value.__defaults__, value.__kwdefaults__, cells]
    return _digest(value)
