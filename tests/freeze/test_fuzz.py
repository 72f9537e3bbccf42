"""Seeded fuzzing of the formula parser, the rewriter and the reader."""

import math
import random
import re
from contextlib import suppress

import pytest
from support.libreoffice import recalculate
from support.models import ADJUSTED, NA, POOLED, STUDIES

from pubbias_core.errors import InputError
from xl_addin import call
from xl_addin.freeze import verify_workbook
from xl_addin.xlsx.addin_link import read_parts, write_parts
from xl_addin.xlsx.syntax import UnreadableError, parse, shift, tokens

PIECES = [
    *"()(){},,;:+-*/^&=<>%!#'\"[]$@ \n",
    *(
        "SUM(",
        "[1]!META_POOL(",
        "[1]!TREATED_RISK(",
        "IF(",
        "INDEX(",
        "OFFSET(",
        "INDIRECT(",
        "_xlfn.LET(",
        "ROW(",
    ),
    *(
        "_xlfn.ANCHORARRAY(",
        "_xlfn.SINGLE(",
        "A1",
        "$B$2:C9",
        "1:1",
        "Data!",
        "'a b'!",
        "Data!A2:A6",
        "Data!B2:B6",
    ),
    *(
        "1.5E+3",
        "0",
        '"OR"',
        "#N/A",
        "#REF!",
        "TRUE",
        "é",
        "T[[#This Row],[a]]",
        "XFD1048576",
        "LOG10",
        ")",
        ")",
    ),
]


def garbage(rng):
    return "".join(rng.choices(PIECES, k=rng.randint(1, 9)))


def respelled(formula, node):
    return node.splice(formula, lambda child: respelled(formula, child))


def test_any_text_is_parsed_without_loss_or_is_refused():
    rng, parsed = random.Random(1), 0
    for _ in range(30_000):
        formula = garbage(rng)
        assert "".join(text for _, text in tokens(formula)) == formula
        with suppress(UnreadableError):
            assert respelled(formula, parse(formula)) == formula.strip()
            assert shift(shift(formula, 3, 0), -3, 0) == formula
            parsed += 1
    assert parsed > 1000


def expression(rng, depth):
    """Return a random formula, its value worked out in Python, and whether it holds a fit."""
    if depth == 0:
        return rng.choice(
            [
                (f"META_POOL({STUDIES})", POOLED, True),
                (f"copas_adj( {STUDIES} , 40% ,\n0.9 ,, )", ADJUSTED, True),
                ("META_POOL(Data!A:A,'Data'!$B:$B)", POOLED, True),
                ("Data!$A$4", 0.35, False),
                ("'META_POOL(x'!A1", 2.0, False),
                ('LEN("META_POOL(A1,""B"")")', 17.0, False),
                ("2.5E-1", 0.25, False),
            ]
        )
    (a, x, a_fit), (b, y, b_fit) = expression(rng, depth - 1), expression(rng, rng.randrange(depth))
    effect = math.atan(x)
    text, value = rng.choice(
        [
            (f"({a}+{b})", x + y),
            (f"({a} - {b})", x - y),
            (f"(-{a}^2*{b})", x**2 * y),
            (f"({a}/(1+ABS({b})))", x / (1 + abs(y))),
            (f"SUM({a},{{1,2;3,4}},{b})", x + y + 10),
            (f"IFERROR({a}*{b},0)", x * y),
            (f"MAX({a},{b})", max(x, y)),
            (
                f'(1/TREATED_RISK(-ATAN({a}),"log OR",0.2+0.1)^2+{b})',
                call("TREATED_RISK", -effect, "logOR", 0.3) ** -2 + y,
            ),
            (
                f'(-COST_PER_RESPONDER(ATAN({a})/9,Data!D1,0.3,{b},Data!D2,"difference")%)',
                -call("COST_PER_RESPONDER", effect / 9, "logRR", 0.3, y, "bad", "difference") / 100,
            ),
        ]
    )
    return text, value, a_fit or b_fit


def test_random_formulas_keep_their_values_and_lose_them_with_the_data(model):
    rng = random.Random(2)
    model.put("META_POOL(x!A1", 2.0)
    model.sheet("Data").write_column("D1", ["logRR", "bad"])
    cases = {f"Model!A{row}": expression(rng, rng.randint(1, 4)) for row in range(1, 151)}
    for place, (formula, value, _) in cases.items():
        model.put(place, f"={formula}", value)

    model.freeze()
    before, after = recalculate(model.copy), recalculate(model.copy, {"Data!A2": 0.11})

    for place, (formula, value, has_fit) in cases.items():
        assert before[place] == pytest.approx(value, rel=1e-9), formula
        assert after[place] == (NA if has_fit else before[place]), formula
    assert verify_workbook(model.copy).mismatches == ()


def test_any_formula_or_damage_is_frozen_or_refused_but_never_crashes(model):
    rng = random.Random(3)
    model.put("A1", f"=IFERROR(META_POOL({STUDIES}),0)", POOLED)
    model.book.define_name("x", "=Model!$A$1")
    parts, sheet = read_parts(model.save().read_bytes()), "xl/worksheets/sheet2.xml"
    model.freeze()
    sound = {"freeze": parts, "verify": read_parts(model.copy.read_bytes())}
    outcomes = set()
    for trial in range(600):
        command = "verify" if trial % 3 == 2 else "freeze"
        changed = dict(sound[command])
        if trial % 3 == 0:
            formula = rng.choice(
                ["[1]!META_POOL({},{})", "[1]!TREATED_RISK({},{})", "{}+{}+[1]!PUBBIAS_VERSION()"]
            )
            text = formula.format(garbage(rng), rng.choice(PIECES)).replace("&", "&amp;").replace("<", "&lt;")
            changed[sheet] = re.sub(
                b"<f>.*</f>", lambda _, text=text: f"<f>{text}</f>".encode(), parts[sheet]
            )
        else:
            name = rng.choice([name for name in changed if re.search("sheet|workbook|Link", name)])
            word = rng.choice(list(re.finditer(rb"\w+", changed[name])))
            filler = rng.choice([b"", b"0", b"99999999", b"x", b"A1"])
            changed[name] = changed[name][: word.start()] + filler + changed[name][word.end() :]
        model.path.write_bytes(write_parts(changed))
        try:
            verify_workbook(model.path) if command == "verify" else model.freeze()
            outcomes.add((command, "done"))
        except InputError:
            outcomes.add((command, "refused"))
    assert len(outcomes) == 4
