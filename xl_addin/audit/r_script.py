"""The R script: the fixed code in the .R files, followed by one model's studies and numbers."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.resources import files

from pubbias_core.counts import Counts
from pubbias_core.studies import Studies
from xl_addin.audit.analyses import AVERAGE, COPAS, Analysis
from xl_addin.audit.findings import Findings
from xl_addin.audit.limits import (
    MAX_AVERAGE_ROWS,
    MAX_REPLAYED_AVERAGES,
    chosen_fits,
    chosen_others,
    within_limit,
)
from xl_addin.audit.methods import METHODS
from xl_addin.audit.names import describe, listed, places
from xl_addin.audit.nudges import rho_sides
from xl_addin.cells.outputs import NOTES
from xl_addin.cells.values import CellError
from xl_addin.functions import FUNCTIONS

_CODE = "replay.R", "replay_copas.R", "replay_average.R", "replay_methods.R"
_NO_COUNTERPART = [function for function, method in METHODS.items() if not method.replayed]
_WIDTH = 110
# R refuses a longer literal that holds escapes of Unicode characters.
_MAX_TEXT = 900


def r_script(findings: Findings, source_name: str) -> str:
    """Return the script, in ASCII. Users' text appears only inside escaped string literals."""
    others = [
        analysis
        for analysis in findings.analyses
        if analysis.function not in (COPAS, AVERAGE, *_NO_COUNTERPART)
    ]
    others = chosen_others(others) + within_limit(
        findings.of(AVERAGE), MAX_REPLAYED_AVERAGES, MAX_AVERAGE_ROWS
    )
    fits = chosen_fits(findings)
    names: dict[Studies | Counts, str] = {s: f"Studies {n}" for n, s in enumerate(findings.study_sets, 1)}
    used = list(dict.fromkeys(analysis.data for analysis in (*others, *fits)))
    names |= {data: f"Counts {n}" for n, data in enumerate((d for d in used if d not in names), 1)}
    versions = listed(call.version for call in findings.calls)
    parts = [
        *(files(__package__).joinpath(name).read_text(encoding="utf-8").rstrip() for name in _CODE),
        "# ---- The studies, and pubbias's numbers ----",
        f"start({_literal(f'Replay of {source_name}, from pubbias {versions}')})",
        *(f"{_variable(names[data])} <- {_data_frame(data)}" for data in used),
        *(_comparison(findings, analysis, "", names[analysis.data]) for analysis in others),
        *(_comparison(findings, fit, f"Copas fit {n}: ", names[fit.data]) for n, fit in enumerate(fits, 1)),
        f"finish(c({', '.join(map(_literal, _omissions(findings, [*others, *fits])))}))",
    ]
    return "\n\n".join(parts) + "\n"


def _comparison(findings: Findings, analysis: Analysis, number: str, data: str) -> str:
    options = dict(analysis.options)
    if analysis.function in (COPAS, AVERAGE):
        options["rho_from"], options["rho_to"] = rho_sides(analysis)
        options["automatic"] = findings.automatic.get(analysis)
    names = (output.name for output in analysis.outputs.members if output.in_table and output is not NOTES)
    values = {name: analysis.output(name) for name in names}
    arguments = (
        _literal(f"{number}{describe(analysis)}, on {data}"),
        _literal(places(findings.calls, analysis.calls)),
        f"{_literal(analysis.function)}, {_variable(data)}",
        f"options = {_list(options)}",
        f"ours = {_list({name: value for name, value in values.items() if not isinstance(value, str)})}",
    )
    return "compare(\n  " + ",\n  ".join(arguments) + "\n)"


def _omissions(findings: Findings, replayed: Sequence[Analysis]) -> Iterator[str]:
    own = [analysis.function for analysis in findings.analyses if analysis.function in _NO_COUNTERPART]
    if left_out := len(findings.analyses) - len(own) - len(replayed):
        yield (
            f"Not replayed, because they are past the limit on size or have no estimate: {left_out:,} "
            "analyses."
        )
    if functions := [*own, *(call.function for call in findings.untraced())]:
        yield (
            "Not replayed, because they gave no fit or have no counterpart here: calls of "
            f"{listed(functions, len(FUNCTIONS))}."
        )


def _variable(name: str) -> str:
    return name.lower().replace(" ", "_")


def _data_frame(data: Studies | Counts) -> str:
    if isinstance(data, Studies):
        columns = {"effect": data.effects, "se": data.std_errors}
    else:
        a, b, c, d = data.cells
        columns = {"events_t": a, "n_t": a + b, "events_c": c, "n_c": c + d}
    vectors = (f"{name} = {_call('c', map(_literal, values.tolist()))}" for name, values in columns.items())
    return "data.frame(\n  " + ",\n  ".join(vectors) + "\n)"


def _list(values: Mapping[str, object]) -> str:
    return _call("list", (f"{name}={_literal(value)}" for name, value in values.items() if value is not None))


def _call(function: str, arguments: Iterable[str]) -> str:
    """Return a wrapped call. No text among the arguments may hold a space."""
    indent = " " * 4
    lines = textwrap.wrap(
        ", ".join(arguments), _WIDTH, break_on_hyphens=False, initial_indent=indent, subsequent_indent=indent
    )
    return "\n".join([f"{function}(", *lines, "  )"]).replace("=", " = ") if lines else f"{function}()"


def _literal(value: object) -> str:
    if isinstance(value, str):
        return '"' + "".join(map(_escaped, value[:_MAX_TEXT])) + '"'
    if isinstance(value, tuple):
        return f"c({', '.join(map(_literal, value))})"
    if isinstance(value, CellError):
        return "NA"
    return str(value).upper() if isinstance(value, bool) else repr(float(value))  # type: ignore[arg-type]


def _escaped(character: str) -> str:
    if not character.isprintable():
        return " "
    if not character.isascii():
        return f"\\U{{{ord(character):x}}}"
    return f"\\{character}" if character in '"\\' else character
