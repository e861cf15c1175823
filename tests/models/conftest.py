import pytest


@pytest.fixture
def saved(tmp_path):
    """Writes a model or bytes to a file, and returns its path."""

    def save(model):
        path = tmp_path / "model.onnx"
        path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        return path

    return save
