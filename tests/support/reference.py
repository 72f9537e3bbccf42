"""Reference data kept outside the project: published meta-analyses with R's results, and real workbooks."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest

from pubbias_core import Studies

ROOT = Path(__file__).parents[2]
_DATA = Path(os.environ.get("PUBBIAS_REFERENCE_DATA", ROOT.parent / "shared" / "data"))

CORPUS = pd.read_csv(ROOT / "tests/reference/corpus.tsv", sep="\t")["name"].tolist()
over_corpus = pytest.mark.parametrize("name", CORPUS)


def _absent(what):
    stop = pytest.fail if os.environ.get("PUBBIAS_REQUIRE_REFERENCE") else pytest.skip
    stop(f"the reference data lack {what}; see docs/validation.md")


def reference_file(name):
    """Return a file's path. Without it the test skips, or fails where PUBBIAS_REQUIRE_REFERENCE is set."""
    if not (_DATA / name).exists():
        _absent(f"files in {name.partition('/')[0]}")
    return _DATA / name


class _Results(dict):
    def __missing__(self, key):
        _absent(f"the result {key}")


def corpus_table(name):
    # Older pandas loses the last digit, which can break a tie.
    return pd.read_csv(reference_file(f"corpus/{name}.csv"), converters={"effect": float, "se": float})


def corpus_studies(name):
    table = corpus_table(name)
    return Studies(table["effect"], table["se"])


def corpus_reference(name):
    return json.loads(reference_file(f"corpus/{name}.json").read_text("utf-8"), object_hook=_Results)
