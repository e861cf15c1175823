import pytest

from headrace.datasets import record_manifest
from tests.datasets.making import SPLITS, write


@pytest.fixture
def recorded(tmp_path):
    """Two splits and a file that is not data, with their manifest."""
    folder = write(tmp_path / "data", {**SPLITS, "extra/weights.bin": bytes(range(256))})
    record_manifest(folder, folder / "manifest.json")
    return folder
