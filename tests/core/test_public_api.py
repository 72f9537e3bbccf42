"""What an editor and a type checker see of the public names."""

import inspect
import subprocess
import sys
import typing

import pytest
from support.reference import ROOT

import pubbias_core
from xl_addin.workbooks.tables.reader import read_study_table

FUNCTIONS = [name for name in pubbias_core.__all__ if inspect.isfunction(getattr(pubbias_core, name))]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_says_what_it_returns_and_that_type_is_exported(name):
    function = getattr(pubbias_core, name)
    result = typing.get_type_hints(function)["return"]
    kinds = [typing.get_origin(result) or result, *typing.get_args(result)]
    own = [kind for kind in kinds if getattr(kind, "__module__", "").startswith("pubbias_core")]
    assert function.__doc__.startswith("Return ")
    assert all(getattr(pubbias_core, kind.__name__) is kind for kind in own)


def test_importing_the_package_loads_no_numerics():
    code = "import sys, pubbias_core; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_path_may_be_text():
    assert len(read_study_table(str(ROOT / "tests/data/decisions/wrong-side.csv")).studies) == 12


def test_a_type_checker_finds_a_users_mistakes(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "user.py").write_text(
        "from pubbias_core import CopasFit, Studies, fit_copas, fit_copass\n"
        "trials = Studies([0.1, 0.2, 0.4], [0.1, 0.2, 0.3])\n"
        "fit: CopasFit = fit_copas(trials, p_small=0.5)\n"
        "print(fit.estimate + fit.std_error, fit.estimat)\n"
        "fit_copas(trials, 0.5)\n"
    )
    command = [sys.executable, "-m", "mypy", tmp_path / "user.py"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in printed.splitlines() if ": error:" in line] == ["1", "4", "5"]
