"""Pipes, terminals and signals, which need a process of their own."""

import json
import os
import re
import signal
import struct
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import click
import pytest

fcntl, pty, termios = (pytest.importorskip(name) for name in ("fcntl", "pty", "termios"))


def test_a_closed_pipe_is_no_error(command):
    with subprocess.Popen([*command, "generate"], stdout=PIPE, stderr=PIPE) as process:
        assert process.stdout.readline().split()[0].isdigit()
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
    assert process.returncode == 0


def test_standard_input_and_plain_log_lines(command):
    arguments = [*command, "closed", "-", "--format", "jsonl"]
    run = subprocess.run(arguments, input="1 2\n1 2\n", capture_output=True, text=True, check=True)
    assert json.loads(run.stdout) == {"items": [1, 2], "count": 2, "support": 1.0}
    assert "] read\n" in run.stderr
    assert "\x1b" not in run.stderr


def test_a_narrow_terminal_gets_a_bar_and_whole_numbers(command):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    arguments = [*command, "mini", "examples/baskets.csv", "--min-count", "20"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80"}
    shown = b""
    with subprocess.Popen(arguments, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal:
            try:
                while chunk := terminal.read(4096):
                    shown += chunk
            except OSError:  # How Linux says that the other end has closed.
                pass
    assert "━" in shown.decode()
    assert "tortillas" in shown.decode()
    table = click.unstyle(shown.decode()).partition("rank  items")[2]
    assert "-529.0" in table
    assert max(map(len, table.splitlines())) <= 80


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_the_search_and_spares_the_output(command, endless, number):
    Path("out.csv").write_text("earlier")
    arguments = [*command, *f"{endless} --output out.csv --overwrite --run-report run.json".split()]
    with subprocess.Popen(arguments, stderr=PIPE, text=True) as process:
        try:
            next(line for line in process.stderr if "] search" in line)
            process.send_signal(number)
            _, said = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, said.splitlines()[-1]) == (1, "Error: Interrupted.")
    assert Path("out.csv").read_text() == "earlier"
    assert json.loads(Path("run.json").read_text())["complete"] is False


def test_a_small_command_imports_neither_pandas_nor_pyspark():
    """Importing either takes longer than the mining does."""
    arguments = [sys.executable, "-X", "importtime", "-m", "spark_mining", "closed", "tiny.csv"]
    run = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "milk" in run.stdout
    assert not re.search(r" (pandas|pyspark)\.\w+\n", run.stderr)
