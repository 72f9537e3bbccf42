"""Expected values are worked by hand from the definitions."""

from math import log

import pytest

from xl_addin import CellError, call

NA, NUM, VALUE = CellError("#N/A"), CellError("#NUM!"), CellError("#VALUE!")
# Each takes a risk of 0.2 to 0.36.
SAME_EFFECT = {
    "OR": 2.25,
    "logOR": log(2.25),
    "RR": 1.8,
    "logRR": log(1.8),
    "HR": 2,
    "logHR": log(2),
    "RD": 0.16,
}
every_scale = pytest.mark.parametrize(("scale", "effect"), SAME_EFFECT.items())


@every_scale
def test_risk_cost_and_break_even_on_every_scale(scale, effect):
    assert call("TREATED_RISK", effect, scale, 0.2) == pytest.approx(0.36)
    assert call("COST_PER_RESPONDER", effect, scale, 0.2, 800) == pytest.approx(5000)
    assert call("BREAK_EVEN_EFFECT", scale, 0.2, 800, 5000) == pytest.approx(effect)


def test_a_bad_event_gives_the_cost_per_event_avoided():
    table = dict(call("COST_PER_RESPONDER", 0.5, "RR", 0.4, 1000, "bad", "table"))

    assert [table["cost_per_responder"], table["difference"], table["nnt"]] == pytest.approx([5000, 0.2, 5])
    assert call("BREAK_EVEN_EFFECT", "RR", 0.4, 1000, 5000, "bad") == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("effect", "cost", "ratio", "verdict"),
    [
        (0.1, 100, pytest.approx(1000), "More effective, costlier"),
        (0.1, -100, pytest.approx(-1000), "Dominant"),
        (0.1, 0, 0, "Dominant"),
        (-0.1, 100, NA, "Dominated"),
        (0, 100, NA, "Dominated"),
        (-0.1, -100, NA, "Less effective, cheaper"),
    ],
)
def test_the_four_quadrants(effect, cost, ratio, verdict):
    assert call("COST_PER_RESPONDER", effect, "RD", 0.3, cost) == ratio
    assert call("COST_PER_RESPONDER", effect, "RD", 0.3, cost, None, "verdict") == verdict


@pytest.mark.parametrize(("effect", "scale"), [(1, "OR"), (0, "logOR"), (1, "HR"), (0, "logRR")])
@pytest.mark.parametrize("event", ["good", "bad"])
def test_no_effect_is_no_gain_whatever_the_rounding(effect, scale, event):
    baselines = [n / 97 for n in range(98)]

    assert call("COST_PER_RESPONDER", effect, scale, baselines, 100, event) == [[NA]] * 98


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ((0.5, None, 0.3), VALUE),
        ((None, "logOR", 0.3), VALUE),
        ((0.5, "SMD", 0.3), VALUE),
        ((-0.5, "OR", 0.3), NUM),
        ((4, "RR", 0.3), NUM),
        ((-0.4, "RD", 0.3), NUM),
        ((0.5, "OR", 30), NUM),
        ((1e9, "logOR", 0.3), NUM),
        ((NA, "OR", 0.3), NA),
    ],
)
def test_refusals(arguments, error):
    assert call("TREATED_RISK", *arguments) == error


def test_an_unreachable_break_even_does_not_exist():
    assert call("BREAK_EVEN_EFFECT", "OR", 0.3, 1200, 1000) == NA


def test_arrays_broadcast_and_a_bad_element_spoils_only_its_cell():
    risks = call("TREATED_RISK", [2.0, 4.0, None, CellError("#REF!")], "RR", [[0.1, 0.3]])

    assert risks == [
        pytest.approx([0.2, 0.6]),
        [pytest.approx(0.4), NUM],
        [VALUE] * 2,
        [CellError("#REF!")] * 2,
    ]
    assert call("TREATED_RISK", [1.8, 0.16, 1], ["RR", "RD", "?"], 0.2) == [[pytest.approx(0.36)]] * 2 + [
        [VALUE]
    ]
    assert call("TREATED_RISK", [1, 2], "RR", [0.1, 0.2, 0.3]) == VALUE


def test_notes_over_an_array_give_each_reason():
    (fine,), (no_gain,), (too_high,) = call("COST_PER_RESPONDER", [2, 0.5, 4], "RR", 0.3, 100, None, "notes")

    assert fine == ""
    assert "gains no responders" in no_gain
    assert "outside 0 to 1" in too_high
