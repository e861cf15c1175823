"""One module for each kind of store. `locations.SCHEMES` says which of them serves a scheme."""

from importlib import import_module

from headrace.storage.backends.base import Backend
from headrace.storage.backends.local import Local
from headrace.storage.locations import SCHEMES, scheme_of
from headrace.storage.tracking.read_log import note_read


def backend_for(location: str, token: str = "") -> Backend:
    """Returns the store of a location, set up from the environment as it is now."""
    note_read(location)
    scheme = scheme_of(location)
    if not scheme:
        return Local()
    backend: Backend = import_module(f"{__name__}.{SCHEMES[scheme].backend}").connect(scheme, token)
    return backend
