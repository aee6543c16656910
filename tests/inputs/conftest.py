import pytest


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes to a file, and gives its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def on_executors(monkeypatch):
    """Even the smallest file is read by Spark's executors."""
    monkeypatch.setattr("spark_mining.backends.spark.file_reader.DRIVER_BYTES", 0)
