from contextlib import nullcontext

import pytest

from spark_mining import MiningError, OptionError
from spark_mining.backends.spark.failures import own_errors
from spark_mining.backends.spark.session import check_java, start_session


def test_missing_java_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MiningError, match=r"no working Java on the PATH.*openjdk-17"):
        start_session("local[1]")


@pytest.mark.parametrize(
    ("pyspark", "java_version", "refused"),
    [("4.0.0", "1.7.0_80", 7), ("3.5.1", "21.0.2", 21), ("3.5.1", "17.0.9", None), ("4.0.0", "21.0.2", None)],
)
def test_a_java_that_spark_cannot_use_is_named(monkeypatch, tmp_path, pyspark, java_version, refused):
    java = tmp_path / "bin" / "java"
    java.parent.mkdir()
    java.write_text(f"#!/bin/sh\necho 'java version \"{java_version}\"' >&2\n")
    java.chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    monkeypatch.setattr("pyspark.__version__", pyspark)
    message = f"needs Java 17 but the Java in JAVA_HOME .* is version {refused}"
    with pytest.raises(MiningError, match=message) if refused else nullcontext():
        check_java()


def test_arrow_failing_on_a_new_java_is_a_sentence():
    """A session that the user started has had no check of its Java."""
    trace = (
        "An error occurred while calling o1.getResult.\nCaused by: java.lang.UnsupportedOperationException: "
        "sun.misc.Unsafe or java.nio.DirectByteBuffer.<init>(long, int) not available\n\tat org.apache.arrow"
    )
    with pytest.raises(MiningError, match="Point JAVA_HOME at Java 17"), own_errors():
        raise RuntimeError(trace)


@pytest.mark.parametrize("master", ["locl", "local[0]", "localhost:7077", ""])
def test_a_misspelt_master_is_an_option_error(master):
    with pytest.raises(OptionError, match="`master` must be like"):
        start_session(master)
