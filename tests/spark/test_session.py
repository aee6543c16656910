import pytest

from spark_mining import MiningError, OptionError
from spark_mining.spark.session import check_java, start_session


def test_missing_java_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MiningError, match=r"no working Java on the PATH.*openjdk-17"):
        start_session("local[1]")


def test_an_old_java_is_named(monkeypatch, tmp_path):
    java = tmp_path / "bin" / "java"
    java.parent.mkdir()
    java.write_text("#!/bin/sh\necho 'java version \"1.7.0_80\"' >&2\n")
    java.chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(MiningError, match=r"needs Java 17 but the Java in JAVA_HOME .* is version 7"):
        check_java()


@pytest.mark.parametrize("master", ["locl", "local[0]", "localhost:7077", ""])
def test_a_misspelt_master_is_an_option_error(master):
    with pytest.raises(OptionError, match="`master` must be like"):
        start_session(master)
