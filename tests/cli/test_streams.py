"""A console that cannot spell a name, a full disk and a closed pipe give no traceback."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.reference import ROOT
from support.z_values import literature

DECISION = "--event bad --baseline-risk 0.2 --incremental-cost 600"


@pytest.fixture
def run(tmp_path):
    shutil.copy(ROOT / "tests/data/decisions/brief-crossing.csv", tmp_path / "試験.csv")
    shutil.copy(ROOT / "tests/data/released/0.1.0/reviewer-copy.xlsx", tmp_path / "写し.xlsx")
    (tmp_path / "値.csv").write_text("\n".join(["z", *map(str, literature(300))]))

    def run(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE):
        words = [sys.executable, "-m", "xl_addin", *command.split()]
        variables = os.environ | {"PYTHONIOENCODING": "cp1252"}
        return subprocess.run(words, cwd=tmp_path, env=variables, stdout=stdout, stderr=stderr)

    return run


@pytest.mark.parametrize(
    "command",
    [
        f"report 試験.csv --measure OR {DECISION} --live",
        "plot 試験.csv --measure OR --figure funnel",
        "lrbt 値.csv",
        "template network -o 網.xlsx",
        "selftest -o 検査.xlsx",
        "install --output 場所",
    ],
)
def test_a_name_that_the_code_page_lacks(run, command):
    result = run(command)
    assert (result.returncode, result.stderr) == (0, b"")
    assert b"?" in result.stdout


def test_a_good_copy_verifies_in_any_code_page(run):
    result = run("verify 写し.xlsx --all")
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no device that is always full")
@pytest.mark.parametrize("command", ["--help", "verify 写し.xlsx", "lrbt 値.csv"])
def test_a_full_disk(run, command):
    with Path("/dev/full").open("wb") as full:
        result = run(command, full)
        assert run(command, full, full).returncode == 2
    assert result.returncode == 2
    assert result.stderr == b"Error: The output cannot be written: No space left on device.\n"


@pytest.mark.parametrize("command", ["--version", "verify 写し.xlsx", "lrbt 値.csv"])
def test_a_closed_pipe_is_no_mismatch(run, command):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        result = run(command, pipe)
    assert (result.returncode, result.stderr) == (2, b"")
