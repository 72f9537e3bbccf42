"""Outside programs that some tests need."""

import os
import shutil
import subprocess

import pytest


def _absent(reason):
    (pytest.fail if os.environ.get("PUBBIAS_REQUIRE_PROGRAMS") else pytest.skip)(reason)


def require_program(name, purpose):
    """Return a program's path. Without it the test skips, or fails where PUBBIAS_REQUIRE_PROGRAMS is set."""
    path = shutil.which(name)
    if path is None:
        _absent(f"{name} is not installed; it is needed {purpose}")
    return path


def run_r(*arguments, folder):
    """Return what Rscript prints."""
    rscript = require_program("Rscript", "with meta and metafor, to check against R")
    run = subprocess.run(
        [rscript, *arguments], cwd=folder, capture_output=True, encoding="utf-8", timeout=600
    )
    if "This script needs the package" in run.stderr or "there is no package called" in run.stderr:
        _absent(f"R lacks a package: {run.stderr.strip()}")
    assert run.returncode == 0, run.stderr
    return run.stdout
