"""The native formulas, calculated by LibreOffice, against the core."""

import itertools
import math
import random

import pytest
from support.libreoffice import recalculate
from support.models import ADJUSTED, STUDIES, Model, block, part_text

from pubbias_core.economics import SCALES
from pubbias_core.errors import InputError
from xl_addin import CellError, call
from xl_addin.freeze import verify_workbook
from xl_addin.functions import FUNCTIONS
from xl_addin.functions.economics import RESPONDER_OUTPUTS

ERROR = CellError("#DIV/0!")
# The usual values, then the edges and the faults. LibreOffice has no logical type, so TRUE cannot be tried.
POOLS = {
    "effect": (
        [0.4, 1.7, 0.05],
        [0.0, 1.0, -0.3, -0.9, 30.0, 699.0, 700.0, -800.0, "0.25", "high", None, ERROR],
    ),
    "scale": (SCALES, [" log_or ", "rr", "odds", "*", "_", 2.0, None, ERROR]),
    "baseline_risk": ([0.3, 0.02, 0.85], [0.0, 1.0, -0.1, 1.2, "0.5", "x", None, CellError("#N/A")]),
    "incremental_cost": ([1200.0, -300.0], [0.0, 1e9, "800", "-5", None, ERROR]),
    "willingness_to_pay": ([20000.0, 4000.0], [0.0, -1.0, 100.0, "5000", None, ERROR]),
    "event": (["good", "bad", None], [" BAD", "", " ", "harm", 1.0, ERROR]),
    "output": ([None, *(output.name for output in RESPONDER_OUTPUTS.members)], ["N N T", "icer", 3.0, ERROR]),
}
ECONOMIC = ("TREATED_RISK", "COST_PER_RESPONDER", "BREAK_EVEN_EFFECT")


def cases(function):
    """Every combination of the words; every odd value on every scale; and several faults at once."""
    rng, names = random.Random(5), [argument.name for argument in FUNCTIONS[function].arguments]

    def drawn(odd=0.0, **fixed):
        return [fixed[n] if n in fixed else rng.choice(POOLS[n][rng.random() < odd]) for n in names]

    words = [name for name in names if name in ("scale", "event", "output")]
    for chosen in itertools.product(*(POOLS[name][0] for name in words)):
        yield drawn(**dict(zip(words, chosen, strict=True)))
    for name, scale in itertools.product(names, SCALES):
        yield from (drawn(**{"scale": scale, name: value}) for value in POOLS[name][1])
    yield from (drawn(odd=0.4) for _ in range(80))


def typed(value, address):
    if isinstance(value, CellError):
        return address
    return "" if value is None else f'"{value}"' if isinstance(value, str) else repr(value)


def agree(native, core):
    if isinstance(core, float):
        return isinstance(native, float) and math.isclose(native, core, rel_tol=1e-11, abs_tol=1e-15)
    return (native or "") == core


@pytest.mark.parametrize("function", ECONOMIC)
def test_every_scale_event_output_and_fault_agrees_with_the_core(model, function):
    expected = {}
    for row, arguments in enumerate(cases(function), 1):
        cells = [f"{column}{row}" for column in "ABCDEF"[: len(arguments)]]
        result = call(function, *arguments)
        for address, value in zip(cells, arguments, strict=True):
            model.put(address, value)
        model.put(f"H{row}", f"={function}({','.join(cells)})", result)
        model.put(f"I{row}", f"={function}({','.join(map(typed, arguments, cells))})", result)
        if arguments[-1] == "notes" and isinstance(call(function, *arguments[:-1], "difference"), CellError):
            result = "An input is missing or out of range."
        expected[row] = arguments, result

    model.freeze()
    book = recalculate(model.copy)

    results = {(row, column): book[f"Model!{column}{row}"] for row in expected for column in "HI"}
    assert not [
        (key, got, expected[key[0]]) for key, got in results.items() if not agree(got, expected[key[0]][1])
    ]
    assert "_xlfn" not in part_text(model.copy, "xl/worksheets/sheet2.xml")


def test_every_closed_form_function_stays_live():
    from xl_addin.freeze.economics import NATIVE

    closed_form = {
        name for name, f in FUNCTIONS.items() if not {"column", "block"} & {a.kind for a in f.arguments}
    }
    assert NATIVE.keys() == closed_form - {"PUBBIAS_VERSION"}


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    """A model whose scale, cost and draws are changed after freezing."""
    model = Model(tmp_path_factory.mktemp("live"))
    effects = [[0.4], [-0.2], ["x"], [1.1]]
    for row, (effect,) in enumerate(effects, 1):
        model.put(f"A{row}", effect)
    for address, value in {"B1": "logOR", "B2": 1000.0, "B3": "good", "B4": "nnt"}.items():
        model.put(address, value)

    def results(scale, cost, event, output):
        even = call("BREAK_EVEN_EFFECT", scale, 0.3, cost, 20000.0, event)
        twice = call("BREAK_EVEN_EFFECT", scale, call("TREATED_RISK", even, scale, 0.3), cost, 9000.0, event)
        return {
            "D1": call("COST_PER_RESPONDER", effects, scale, 0.3, cost),
            "E1": call("COST_PER_RESPONDER", 0.4, scale, 0.3, cost, "good", "table"),
            "H1": [[sum(risk for (risk,) in call("TREATED_RISK", effects[:2], scale, 0.3))]],
            "H2": [[call("TREATED_RISK", effects[:2], scale, 0.3)[0][0]]],
            "H3": [[call("COST_PER_RESPONDER", twice, scale, 0.3, cost, event, output)]],
            "H4": [[call("COST_PER_RESPONDER", ADJUSTED, scale, 0.3, cost)]],
            "H5": [[call("TREATED_RISK", 0.2, scale, 0.3)]],
        }

    even = "BREAK_EVEN_EFFECT(B1,0.3,B2,20000,B3)"
    formulas = {
        "D1": ("=COST_PER_RESPONDER(A1:A4,B1,0.3,B2)", "array"),
        "E1": ('=COST_PER_RESPONDER(0.4,B1,0.3,B2,,"table")', "spill"),
        "H1": ("=SUM(TREATED_RISK(A1:A2,B1,0.3))", None),
        "H2": ("=TREATED_RISK(A1:A2,B1,0.3)", None),
        "H3": (
            f"=COST_PER_RESPONDER(BREAK_EVEN_EFFECT(B1,TREATED_RISK({even},B1,0.3),B2,9000,B3),B1,0.3,B2,B3,B4)",
            None,
        ),
        "H4": (f"=COST_PER_RESPONDER(COPAS_ADJ({STUDIES},0.4,0.9),B1,0.3,B2)", None),
        "H5": ("=TREATED_RISK(SUM(A1:A2*1),B1,0.3)", None),
    }
    for address, saved in results("logOR", 1000.0, "good", "nnt").items():
        model.put(address, formulas[address][0], saved, formulas[address][1])
    for row in range(1, 41):
        model.put(f"J{row}", '=COST_PER_RESPONDER(RAND()-0.5,"logOR",0.3,B2)', 1.0)
    model.freeze()
    changes = {"Model!B1": "log HR", "Model!B2": 1500, "Model!B3": "bad", "Model!B4": "difference"}
    return model, recalculate(model.copy, changes), results("logHR", 1500.0, "bad", "difference")


@pytest.mark.parametrize("address", ["D1", "E1", "H1", "H2", "H3", "H4", "H5"])
def test_arrays_tables_and_nested_calls_follow_their_inputs(live, address):
    _, book, expected = live
    got = book[block("Model", address, expected[address])]
    assert all(map(agree, itertools.chain(*got), itertools.chain(*expected[address]))), (
        got,
        expected[address],
    )


def test_a_draw_inside_a_call_is_made_once(live):
    """Were RAND() repeated, the test for a gain and the division would differ, and some costs be negative."""
    costs = [cost for (cost,) in live[1]["Model!J1:J40"]]
    numbers = [cost for cost in costs if cost != CellError("#N/A")]
    assert 1 < len(set(numbers)) == len(numbers) < 40
    assert min(numbers) > call("COST_PER_RESPONDER", 0.5, "logOR", 0.3, 1500.0)


def test_a_copy_with_steps_and_draws_verifies(live):
    assert verify_workbook(live[0].copy).mismatches == ()


@pytest.mark.parametrize(("text", "saved"), [("0,3", 0.5625), ("1/2", CellError("#VALUE!"))])
def test_text_that_excel_would_read_otherwise_is_refused(model, text, saved):
    model.put("A1", text)
    model.put("B1", '=TREATED_RISK(3,"OR",A1)', saved)
    with pytest.raises(InputError, match=f"Model!B1: baseline_risk is the text '{text}'"):
        model.freeze()
