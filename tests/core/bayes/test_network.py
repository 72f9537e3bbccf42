"""The network model, through the worksheet function."""

import numpy as np
import pytest
from support.networks import network_rows
from support.studies import PHENOBARBITAL

from pubbias_core import ChanceRanges, Network, copas_network
from xl_addin import CellError, call, explain

SMOKING = network_rows("smoking")
NAMES = ["No contact", "Group counselling", "Individual counselling", "Self-help"]
RANGES = [0.3, 0.6, 0.8, 0.99]
HEADER = ["design", "p_small_min", "p_small_max", "p_large_min", "p_large_max"]
TWO_ARM = [row for row in SMOKING if row[0] != "Cottraux 1983"]
# Three arms with variances 0.04, 0.09 and 0.16.
AB = ["New", NAMES[1], NAMES[0], 0.5, 0.13**0.5]
AC = ["New", NAMES[2], NAMES[0], 0.2, 0.20**0.5]
BC = ["New", NAMES[2], NAMES[1], -0.3, 0.5]

# metafor 4.8-0: rma.mv with REML, each trial's covariance, and random = ~ comparison | study with rho = 0.5.
RMA_MV = {
    "smoking": ([0.868721, 0.709008, 0.397168], [0.372074, 0.195251, 0.328640]),
    "diabetes": (
        [-0.841379, -0.736923, -1.128420, -0.949908, -1.129422, -1.233741, -0.57, -0.417548, -0.7],
        [0.238436, 0.277603, 0.149405, 0.225253, 0.211921, 0.123458, 0.341444, 0.232619, 0.340768],
    ),
}


def arguments(rows=SMOKING, selection=(RANGES,)):
    return (*map(list, zip(*rows, strict=True)), list(selection))


def network(rows=SMOKING, selection=(RANGES,), output=None, **options):
    rest = [options.get(name) for name in ("seed", "better", "reference", "treatment", "n", "level")]
    return call("COPAS_NETWORK", *arguments(rows, selection), output, *rest)


def numbers(table, header=0):
    return np.array([row[1:] for row in table[header:]])


@pytest.mark.parametrize("name", RMA_MV)
def test_with_no_selection_it_agrees_with_rma_mv(name):
    estimates, errors = np.array(RMA_MV[name])
    header, _, *rows = network(network_rows(name), [[1, 1, 1, 1]], "table")
    table = {column: list(values) for column, *values in zip(header, *rows, strict=True)}
    assert table["unadjusted"] == pytest.approx(estimates, abs=2e-6)
    assert table["unadjusted_se"] == pytest.approx(errors, abs=2e-6)
    # The posterior averages over τ where REML fixes it, so it is a little wider.
    assert (np.abs(table["estimate"] - estimates) < 0.05 * errors).all()
    assert (np.abs(table["se"] / errors - 1.06) < 0.07).all()


@pytest.mark.parametrize("treatment", ["Active", "Treated"])
def test_with_two_treatments_it_agrees_with_the_quadrature_of_copas_bayes(treatment):
    rows = [[n, treatment, "Placebo", *study] for n, study in enumerate(zip(*PHENOBARBITAL, strict=True))]
    exact = dict(call("COPAS_BAYES", *PHENOBARBITAL, *RANGES, "table", None, None, None, "either"))
    # Three times the errors that the sampler aims at.
    for output, errors in {"estimate": 0.03, "lower": 0.09, "upper": 0.09}.items():
        sampled = network(rows, output=output, treatment=treatment)
        assert sampled == pytest.approx(exact[output], abs=errors * exact["se"])
    for output in ("tau", "unpublished"):
        assert network(rows, output=output, treatment=treatment) == pytest.approx(exact[output], rel=0.03)


@pytest.mark.parametrize("factor", [1, -1, 1e-7, -1e7])
def test_follows_unit_and_sign_whatever_the_row_order_and_the_comparators(factor):
    rows = [[study, b, a, -factor * y, abs(factor) * s] for study, a, b, y, s in SMOKING[::-1]]
    changed = network(rows, reference="no  CONTACT")
    assert [row[0] for row in changed] == NAMES
    assert numbers(changed) / factor == pytest.approx(numbers(network()), abs=1e-8)


@pytest.mark.parametrize(
    "trial",
    [
        [AB, AC, ["New", NAMES[0], NAMES[0], None, 0.2]],
        [AB, BC, ["New", NAMES[1], NAMES[1], 0, 0.3]],
        [AB, AC, BC, ["New", NAMES[2], NAMES[2], None, 0.4]],
    ],
)
def test_an_arms_own_error_does_as_well_as_every_pair(trial):
    assert numbers(network(TWO_ARM + trial)) == pytest.approx(numbers(network([*TWO_ARM, AB, AC, BC])))


def test_a_four_arm_trial_counts_each_arm_once():
    """Trials that agree leave τ at 0, so their precisions add."""
    variances, means = [0.04, 0.09, 0.16, 0.25], [0, 0.1, 0.3, 0.6]
    rows = [
        [study, b, a, means[b] - means[a], scale * (variances[a] + variances[b]) ** 0.5]
        for study, scale in (("first", 1), ("second", 2), ("third", 2))
        for b in range(4)
        for a in range(b)
    ]
    assert numbers(network(rows, output="unadjusted")).ravel() == pytest.approx(means)
    expected = np.sqrt(np.add(variances[1:], 0.04) / 1.5)
    assert numbers(network(rows, output="unadjusted_se")).ravel()[1:] == pytest.approx(expected)
    assert numbers(network(rows)).ravel() == pytest.approx(means, abs=0.02)


def test_renaming_the_treatments_moves_results_only_by_the_numerical_error():
    codes = dict(zip(NAMES, [1.0, 10.0, 3.0, 2.0], strict=True))
    renamed = dict(network([[study, codes[a], codes[b], y, s] for study, a, b, y, s in SMOKING]))
    assert list(renamed) == ["1", "2", "3", "10"]
    gaps = np.array([[renamed[f"{code:g}"]] for code in codes.values()]) - numbers(network())
    assert (np.abs(gaps) <= 0.04 * numbers(network(output="se"))).all()


def test_league_ranks_and_draws_describe_one_posterior():
    header, *draws = network(output="draws", n=40_000)
    draws = np.array(draws)
    assert header == NAMES
    differences = draws[:, :, None] - draws[:, None, :]
    for output, share in (("league", 0.5), ("league_lower", 0.025), ("league_upper", 0.975)):
        expected = np.quantile(differences, share, axis=0)
        assert numbers(network(output=output), 1) == pytest.approx(expected, abs=0.03)
    assert numbers(network(output="league"), 1)[:, :1] == pytest.approx(numbers(network()))
    ranks = numbers(network(output="ranks", better="lower"), 1)
    assert ranks[:, 0] == pytest.approx(np.bincount(draws.argmin(axis=1)) / len(draws), abs=0.01)
    assert ranks[:, :1] == pytest.approx(numbers(network(output="p_best", better="lower")))
    assert np.corrcoef(draws[:, 1:].T)[np.triu_indices(3, 1)].min() > 0.1


def test_the_direction_of_benefit_is_never_guessed():
    assert network(output="p_best") == CellError("#N/A")
    assert network(output="ranks")[0][1] == "rank 1 (highest effect)"


def test_treatment_picks_values_without_labels():
    values = dict(network(reference=NAMES[3]))
    assert network(reference=NAMES[3], treatment=NAMES[0]) == pytest.approx(-dict(network())[NAMES[3]])
    assert network(reference=NAMES[3], treatment=NAMES[1:3]) == [[values[name]] for name in NAMES[1:3]]
    assert np.shape(network(output="draws", treatment=NAMES[1], n=5)) == (5, 1)


def test_each_design_takes_its_own_ranges():
    selection = [HEADER, ["default", 1, 1, 1, 1], ["no contact VS individual counselling", *RANGES]]
    designs = {row[0]: row[1:] for row in network(selection=selection, output="designs")[1:]}
    *ranges, trials, unpublished = designs.pop("Individual counselling vs No contact")
    assert (ranges, trials) == (RANGES, 14)
    assert unpublished == pytest.approx(network(selection=selection, output="unpublished"))
    assert unpublished > 0
    assert {row[-1] for row in designs.values()} == {0}


@pytest.mark.parametrize(
    "selection",
    [
        RANGES,
        [HEADER, [None] * 5, ["Default", "30%", "0,6", 0.8, 0.99], ["Self-help; No contact", *[None] * 4]],
        [[HEADER[i] for i in (0, 1, 3, 2, 4)], ["all", 0.3, 0.8, 0.6, 0.99]],
        [["*", *RANGES], ["Self-help - No contact", *RANGES], *[[""] * 5] * 198],
    ],
)
def test_selection_tables_as_people_type_them(selection):
    assert network(selection=selection) == network()


def test_headers_and_blank_rows_are_skipped_and_empty_results_are_noted():
    header, empty = ["Study", "Treatment", "Comparator", "Effect", "SE"], ["Zero", *NAMES[:2], "", ""]
    rows = [header, *SMOKING[:9], [None] * 5, empty, *SMOKING[9:], *[[""] * 5] * 169]
    assert network(rows) == network()
    assert "no effect and no error: 12." in network(rows, output="notes")


def test_python_gives_the_same_table():
    fit = copas_network(Network(*zip(*SMOKING, strict=True)), ChanceRanges(*RANGES))
    header, *rows = network(output="table", level=0.9)
    frame = fit.to_frame(0.9)
    assert list(frame) == header[:9]
    assert frame.to_numpy().tolist() == [row[:9] for row in rows]


@pytest.mark.parametrize(
    ("extra", "code", "reason"),
    [
        ([["New", "Gum", "Patch", 0.1, 0.2]], "#VALUE!", "disconnected: no trial links (Group counselling"),
        ([AB, AC], "#VALUE!", 'Study "New" has 3 arms, and its rows do not say how'),
        ([AB, AC, [*BC[:3], 0.3, 0.5]], "#VALUE!", "is 0.3 in row 28, but its other rows imply -0.3"),
        ([AB, AC, [*BC[:4], 0.7]], "#VALUE!", 'Study "New" has inconsistent standard errors'),
        ([AB, AC, ["New", NAMES[0], NAMES[0], None, 0.4]], "#VALUE!", "inconsistent standard errors"),
        ([AB, AB], "#VALUE!", "twice, in row 26 and row 27"),
        ([AB, ["New", *NAMES[2:], 0.1, 0.2]], "#VALUE!", 'Study "New" has no row that links'),
        ([["New", NAMES[0], NAMES[0], 0.1, 0.2]], "#VALUE!", "In row 26, No contact is compared with itself"),
        ([["New", NAMES[0], NAMES[0], 0, 0.2]], "#VALUE!", "compared with itself"),
        ([[None, *AB[1:]]], "#VALUE!", "In studies, row 26 is blank"),
        ([[*AB[:3], None, 0.2]], "#VALUE!", "In effects, row 26 is blank"),
        ([[*AB[:4], 0]], "#NUM!", "row 26 must be above 0"),
        ([[*AB[:4], 1e-7]], "#NUM!", "Check the units"),
        ([["New", CellError("#REF!"), *AB[2:]]], "#REF!", "row 26"),
        ([[n, n, NAMES[0], 0.1, 0.2] for n in range(40)], "#NUM!", "at most 40 treatments"),
        ([[n, *AB[1:]] for n in range(1000)], "#NUM!", "limit is 1,000"),
    ],
)
def test_faulty_networks_are_refused_with_the_cause(extra, code, reason):
    assert network(TWO_ARM + extra) == CellError(code)
    assert reason in network(TWO_ARM + extra, output="notes")


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ([[1, "B", "A", 0.1, 0.2], [2, "C", "A", 0.1, 0.3], [3, "C", "B", 0, 0.3]], "at least 4 independent"),
        ([[n, "B", "A", n, 0.2] for n in range(5)], "standard errors are equal"),
        ([[None] * 5], "0 studies were given"),
    ],
)
def test_networks_that_say_too_little_are_refused(rows, reason):
    assert network(rows) == CellError("#VALUE!")
    assert reason in explain("COPAS_NETWORK", *arguments(rows))


@pytest.mark.parametrize(
    ("selection", "reason"),
    [
        ([["No contact vs Self-help", *RANGES]], "no ranges for Group counselling vs Individual counselling"),
        ([["default", *RANGES], ["No contact vs Selfhelp", *RANGES]], 'row 2 names "No contact vs Selfhelp"'),
        ([["default", *RANGES], [" vs ".join(NAMES), *RANGES]], "no trial has that design"),
        ([["No contact vs Self-help", *RANGES], ["Self-help: No contact", *RANGES]], "twice"),
        ([RANGES, RANGES], "several default rows"),
        ([[None, *RANGES]], "row 1, design is blank"),
        ([["default", 0.3, None, 0.8, 1]], "row 1, p_small_max is blank"),
        ([HEADER, ["default", 0.6, 0.3, 0.8, 1]], "row 2: p_small_min (0.6) must not exceed"),
        ([HEADER], "holds no ranges"),
        ([[0.3, 0.9]], "needs the columns"),
    ],
)
def test_faulty_selection_tables_are_refused_with_the_cause(selection, reason):
    assert isinstance(network(selection=selection), CellError)
    assert reason in network(selection=selection, output="notes")
