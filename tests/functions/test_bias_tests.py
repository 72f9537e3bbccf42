import pytest
from support.z_values import literature, p_values

from pubbias_core import caliper_test, lrbt, zcurve
from xl_addin import CellError, call

Z = literature(300, 0.4).tolist()
P = p_values(Z).tolist()
FUNCTIONS = ["LRBT_P", "LRBT_MISSING", "ZCURVE_EDR", "CALIPER_P"]


def test_cells_give_the_library_s_results():
    assert call("LRBT_P", Z) == lrbt(Z).p_value
    assert call("LRBT_MISSING", Z) == lrbt(Z).missing
    assert call("LRBT_P", Z, "Z", "upper", None, None, None, 0.8) == lrbt(Z).confidence_interval(0.8)[1]
    assert call("LRBT_P", P, None, None, "Paper", 0.1, ["df", 40.0, 12.0]) == pytest.approx(
        lrbt(P, model="paper", alpha=0.1, df=12).p_value
    )
    assert call("ZCURVE_EDR", Z, None, "err lower", 7) == zcurve(Z, seed=7).confidence_interval(of="err")[0]
    assert call("CALIPER_P", Z, None, 0.3) == caliper_test(Z, width=0.3).p_value


def test_the_table_shows_both_models():
    table = dict(call("LRBT_P", Z, None, "table", "paper"))

    assert table["missing"] == table["paper_missing"] == lrbt(Z, model="paper").missing
    assert table["default_missing"] == lrbt(Z).missing
    assert table["lower"] == CellError("#N/A")
    assert (table["kind"], table["notes"]) == ("z", "")


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_header_blanks_and_text_change_nothing(function):
    untidy = [None, "p-value", f"p = {P[0]!r}", "", str(P[1]), *P[2:], *[None] * 1000]

    assert call(function, untidy) == call(function, [P]) == call(function, P)


@pytest.mark.parametrize("first", ["p = 0.03", "p<.001", "ns"])
def test_a_reported_value_is_no_header(first):
    assert call("LRBT_P", [first, *P], None, "n") == 301


@pytest.mark.parametrize(
    ("values", "kind", "code", "reason"),
    [
        (
            [2.1, 0.3, 1.5],
            None,
            "#VALUE!",
            "At least 20 values are needed, and several hundred are advised; got 3",
        ),
        ([None, None], None, "#VALUE!", "got 0"),
        (["p", *P, 3.0], None, "#VALUE!", "row 302 holds 3, but a p-value lies between 0 and 1. Correct it"),
        ([*P, -0.2], "p", "#NUM!", "row 301 holds -0.2"),
        (["p = 0.0.3", *P], None, "#VALUE!", 'row 1 holds the text "p = 0.0.3"'),
        (["0.o3", *P], None, "#VALUE!", 'row 1 holds the text "0.o3"'),
        (["p (%)", *(100 * p for p in P)], None, "#VALUE!", "but look like z-values"),
        (["p (one-sided)", *P], None, "#VALUE!", "must be two-sided"),
        ([*P, None, True], None, "#VALUE!", "row 302 holds True"),
        ([*P, "oops", CellError("#DIV/0!")], None, "#DIV/0!", "row 302"),
        ([[0.1, 0.2]] * 30, None, "#VALUE!", "one row or one column"),
    ],
)
def test_bad_values_give_an_error_and_a_reason(values, kind, code, reason):
    for function in FUNCTIONS:
        assert call(function, values, kind) == CellError(code)
    assert reason in call("LRBT_P", values, kind, "notes")


def test_few_values_get_a_caution():
    assert "says little" in call("LRBT_P", Z[:199], None, "notes")
    assert call("LRBT_P", Z[:200], None, "notes") == ""


@pytest.mark.parametrize("values", [Z[:20], Z, [round(p, 2) for p in P]])
@pytest.mark.parametrize("alpha", [0.01, 0.05])
def test_the_histogram_always_has_one_shape(values, alpha):
    header, *rows = call("LRBT_P", values, None, "histogram", None, alpha)

    assert header == ["z", "observed", "fitted", "no_bias", "restored"]
    assert len(rows) == 30
    for z, observed, fitted, no_bias, restored in rows:
        assert observed == "" or observed >= 0
        assert min(z, no_bias, fitted) >= 0
        assert restored >= fitted
