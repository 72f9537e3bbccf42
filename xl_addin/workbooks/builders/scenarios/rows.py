"""The formulas for the scenarios of `bias_scenarios`. Each has one row, on every sheet that lists them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from xl_addin.workbooks.builders.scenarios import stress
from xl_addin.xlsx.writing import style

FIRST_ROW = 8
EDITABLE = "ABCDE"
OUTPUTS = ("estimate", "lower", "upper", "se", "unpublished", "p_residual", "p_small", "p_large", "reverses")
STUDIES = "study_effects,study_errors"
_INTERVAL, _COUNTED, _CHANCES = OUTPUTS[:4], OUTPUTS[:5], ("p_small", "p_large")
_ONE_FIT = (*_COUNTED, "p_residual", *_CHANCES)
_BLUES = ("#BDD7EE", "#9DC3E6", "#6FA8DC", "#3D85C6", "#1F4E8C")


@dataclass(frozen=True, eq=False)
class ScenarioRow:
    method: str
    """As in the table of `bias_scenarios`."""
    name: str
    colour: str
    call: str = ""
    """The add-in call, with {} for its output."""
    outputs: tuple[str, ...] = ()
    used: str | None = None
    """The condition on which an optional scenario is fitted."""
    others: Mapping[str, str] = field(default_factory=dict)
    """Outputs that come from another call."""
    native: Mapping[str, str] = field(default_factory=dict)
    """In place of a call, formulas that stay live without the add-in. Their interval is normal."""


def _editable(number: int, letter: str) -> ScenarioRow:
    chances = f"INDEX(scenario_chances,{number},1),INDEX(scenario_chances,{number},2)"
    used = f'SUMPRODUCT(--(INDEX(scenario_chances,{number},0)<>""))>0'
    call = f'COPAS_ADJ({STUDIES},{chances},"{{}}",favoured)'
    return ScenarioRow("copas_path", f"Copas {letter}", _BLUES[number - 1], call, _ONE_FIT, used)


_PRIOR = ",".join(f"INDEX(prior_chances,{row},{column})" for row in (1, 2) for column in (1, 2))
UNADJUSTED = ScenarioRow(
    "pooled",
    "Unadjusted",
    "#000000",
    f'META_POOL({STUDIES},"REML","{{}}")',
    _INTERVAL,
    others={"p_residual": f'COPAS_ADJ({STUDIES},1,"","p_residual",favoured)'},
)
AVERAGE = ScenarioRow(
    "copas",
    "Copas, average",
    style.ORANGE,
    f'COPAS_ADJ({STUDIES},"","","{{}}",favoured)',
    (*_COUNTED, *_CHANCES),
)
OWN_SCENARIOS = [_editable(number, letter) for number, letter in enumerate(EDITABLE, 1)]
SCENARIOS = (
    UNADJUSTED,
    ScenarioRow("stress_trials", "Stress, added trials", style.RED, native=stress.ADDED_TRIALS),
    ScenarioRow("stress_bound", "Stress, bound", "#E8909C", native=stress.BOUND),
    AVERAGE,
    ScenarioRow(
        "copas_auto",
        "Copas, automatic",
        "#E6B800",
        f'COPAS_ADJ({STUDIES},"auto","","{{}}",favoured)',
        _ONE_FIT,
    ),
    *OWN_SCENARIOS,
    ScenarioRow(
        "trim_and_fill",
        "Trim and fill",
        style.TEAL,
        f'TRIMFILL_ADJ({STUDIES},"{{}}","REML","L0",missing_side)',
        _COUNTED,
    ),
    ScenarioRow(
        "pet_peese",
        "PET-PEESE",
        "#8E44AD",
        f'PETPEESE_ADJ({STUDIES},"{{}}",favoured)',
        (*_INTERVAL, "reverses"),
    ),
    ScenarioRow(
        "registry",
        "Copas, registry",
        "#7F7F7F",
        f'COPAS_REGISTRY({STUDIES},study_sizes,registry_sizes,"{{}}",favoured)',
        (*_COUNTED, *_CHANCES),
        "COUNTA(registry_sizes)>0",
    ),
    ScenarioRow(
        "prior",
        "Copas, prior",
        "#7F6000",
        f'COPAS_BAYES({STUDIES},{_PRIOR},"{{}}","","","",favoured)',
        _COUNTED,
        "COUNTA(prior_chances)>0",
    ),
)
ROWS = range(FIRST_ROW, FIRST_ROW + len(SCENARIOS))
AVERAGE_ROW = ROWS[SCENARIOS.index(AVERAGE)]


def fit(output: str, row: int) -> str:
    """Return the cell on the Fits sheet that holds a scenario's output. It is empty text if not used."""
    return f"Fits!${'BCDEFGHIJK'[(*OUTPUTS, 'notes').index(output)]}{row}"


def fits_of(output: str) -> str:
    """Return the range that holds an output for every scenario."""
    return f"{fit(output, FIRST_ROW)}:{fit(output, ROWS[-1]).partition('!')[2]}"


def is_used(row: int) -> str:
    """Return the test that the scenario in a row is in use."""
    return f'{fit("estimate", row)}<>""'


def selected(output: str) -> str:
    """Return the formula for an output of the selected scenario. It fails if none is selected."""
    return f"INDEX({fits_of(output)},MATCH(selected_scenario,scenario_names,0))"
