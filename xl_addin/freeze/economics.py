"""The closed-form economic functions, written as formulas of Excel 2007.

Each mirrors `pubbias_core.economics`, down to the order in which faults are reported. Only IF and arithmetic
are used, never AND, OR or MIN, so that an array in any argument gives an array of results.
"""

from collections.abc import Callable, Iterable
from typing import ClassVar

from pubbias_core.economics import EVENTS, SCALES
from pubbias_core.economics.responders import benefit_sign
from xl_addin.freeze.operands import CallWriter, Operand, Step, unless
from xl_addin.functions import FUNCTIONS
from xl_addin.functions.economics import RESPONDER_OUTPUTS
from xl_addin.xlsx.syntax import quote

_OUTPUTS = (*(output.name for output in RESPONDER_OUTPUTS.members), "table")
_UNUSABLE = "An input is missing or out of range."


def native_formula(function: str, operands: Iterable[Operand], step: Step) -> str:
    """Return a formula that gives what the call gives, whatever its arguments come to hold."""
    return NATIVE[function](_Writer(FUNCTIONS[function].arguments, operands, step))


class _Writer(CallWriter):
    words: ClassVar = {"scale": SCALES, "event": EVENTS, "output": _OUTPUTS}

    @property
    def baseline(self) -> str:
        return self.arguments["baseline_risk"].text

    def treated_risk(self) -> str:
        return self._if_readable(self._by_scale(self._risk), self._bad_baseline())

    def cost_per_responder(self) -> str:
        change, sign = self.step("change in risk", self._by_scale(self._change)), self._sign()
        gain = self.step("gain", {"1": change, "-1": f"(-{change})"}.get(sign, f"({change}*{sign})"))

        def checked(output: str) -> str:
            formula = self._if_readable(self._output(output, gain, sign), self._bad_baseline())
            return f"IFERROR({formula},{quote(_UNUSABLE)})" if output == "notes" else formula

        return self.choose("output", checked, "cost_per_responder", checked(""))

    def _output(self, output: str, gain: str, sign: str) -> str:
        cost = self.arguments["incremental_cost"].text
        match output:
            case "cost_per_responder":
                return f"IF({gain}>0,{cost}/{gain},NA())"
            case "difference":
                return gain
            case "nnt":
                return f"IF({gain}>0,1/{gain},NA())"
            case "verdict":
                return (
                    f'IF({gain}>0,IF({cost}*1>0,"More effective, costlier","Dominant"),'
                    f'IF({cost}*1<0,"Less effective, cheaper","Dominated"))'
                )
            case "treated_risk":
                risk = self.step("treated risk", self._by_scale(self._risk))
                return risk if sign in ("1", "-1") else f"({risk}+0*{sign})"
            case "notes":
                return f'IF({gain}>0,"",{quote(RESPONDER_OUTPUTS["nnt"].missing)})'
            case "table":
                cells = ",".join(f"{quote(name)},{self._output(name, gain, sign)}" for name in _OUTPUTS[:-1])
                layout = ";".join(f"{2 * row + 1},{2 * row + 2}" for row in range(len(_OUTPUTS) - 1))
                return f"IF(0*{gain},0,CHOOSE({{{layout}}},{cells}))"
        return f"IF(0*{gain},0,#VALUE!)"

    def break_even_effect(self) -> str:
        b, price = self.baseline, self.arguments["willingness_to_pay"].text
        sign = self._sign()
        change = f"({'' if sign == '1' else sign + '*'}{self.arguments['incremental_cost'].text}/{price})"
        r = self.step("risk that breaks even", f"({b}+{change})")
        ratios = {"OR": f"{r}*(1-{b})/({b}*(1-{r}))", "RR": f"{r}/{b}", "HR": f"LN(1-{r})/LN(1-{b})"}

        def effect(scale: str) -> str:
            if scale == "RD":
                formula = f"IF({r}*(1-{r})<0,NA(),{change})"
            else:
                ratio = ratios.get(scale) or f"LN({ratios[scale.removeprefix('log')]})"
                formula = f"IF(({r}*(1-{r})>0)*({b}*(1-{b})>0),{ratio},NA())"
            return unless([*self._bad_baseline(), f"({price}*1<=0)"], formula)

        return self._if_readable(self._by_scale(effect), [])

    def _change(self, scale: str) -> str:
        """Treated minus baseline risk, in a form that is exactly 0 for no effect."""
        b, ratio = self.baseline, self._ratio(scale)
        forms = {
            "OR": f"{b}*(1-{b})*({ratio}-1)/(1-{b}+{b}*{ratio})",
            "RR": f"{b}*({ratio}-1)",
            "HR": f"(1-{b})*(1-{self._survival(f'({ratio}-1)')})",
            "RD": f"{ratio}*1",
        }
        return self._if_in_range(scale, forms[scale.removeprefix("log")])

    def _risk(self, scale: str) -> str:
        b, ratio = self.baseline, self._ratio(scale)
        forms = {
            "OR": f"{b}*{ratio}/(1-{b}+{b}*{ratio})",
            "RR": f"{b}*{ratio}",
            "HR": f"1-(1-{b})*{self._survival(f'({ratio}-1)')}",
            "RD": f"ROUND({b}+{ratio},15)",
        }
        return self._if_in_range(scale, forms[scale.removeprefix("log")])

    def _survival(self, power: str) -> str:
        """(1 − baseline)^power. The operator fails at a baseline of 1, and in LibreOffice on underflow."""
        return f"EXP({power}*LN(1-{self.baseline}+({self.baseline}*1=1)))"

    def _ratio(self, scale: str) -> str:
        effect = self.arguments["effect"].text
        return f"EXP({effect})" if scale.startswith("log") else effect

    def _if_in_range(self, scale: str, formula: str) -> str:
        b, effect = self.baseline, self.arguments["effect"].text
        if scale.endswith("RR"):
            formula = unless([f"({b}*{self._ratio(scale)}>1+1E-15)"], formula)
        if scale == "RD":
            return unless([f"({b}+{effect}<-1E-15)", f"({b}+{effect}>1+1E-15)"], formula)
        if scale.startswith("log"):
            return unless([f"(ABS({effect})>=700)"], formula)
        return unless([f"({effect}*1<1E-304)", f"({effect}*1>1E+304)"], formula)

    def _sign(self) -> str:
        sign = self.choose("event", lambda event: str(benefit_sign(event)), "good")
        return sign if sign in ("1", "-1") else self.step("1 if the event is good, -1 if bad", sign)

    def _by_scale(self, formula: Callable[[str], str]) -> str:
        return self.choose("scale", formula)

    def _if_readable(self, formula: str, faults: list[str]) -> str:
        """Give the error for the first argument of the wrong kind. Unlike in arithmetic, a blank is not 0."""
        for name, operand in reversed(list(self.arguments.items())):
            text = operand.text
            if name not in self.words:
                faults = faults if isinstance(operand.literal, float) else [f'0*VALUE({text}&"")', *faults]
            elif name == "scale" and not self.known_word(name):
                formula, faults = (
                    f'IF(ISTEXT({text})*(TRIM({text})<>""),{unless(faults, formula)},#VALUE!)',
                    [],
                )
            elif self.known_word(name) is None:
                formula, faults = f'IF(ISTEXT({text})+({text}=""),{unless(faults, formula)},#VALUE!)', []
        return unless(faults, formula)

    def _bad_baseline(self) -> list[str]:
        literal = self.arguments["baseline_risk"].literal
        return (
            []
            if isinstance(literal, float) and 0 <= literal <= 1
            else [f"({self.baseline}*(1-{self.baseline})<0)"]
        )


NATIVE: dict[str, Callable[[_Writer], str]] = {
    "TREATED_RISK": _Writer.treated_risk,
    "COST_PER_RESPONDER": _Writer.cost_per_responder,
    "BREAK_EVEN_EFFECT": _Writer.break_even_effect,
}
