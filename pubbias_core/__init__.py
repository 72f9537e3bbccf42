"""Publication bias analysis: arrays and pandas columns in, frozen results out."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Names load on first use, so that a command or a cell pays only for what it runs.
_EXPORTS = {
    "asymmetry": ["egger_test", "harbord_test", "peters_test"],
    "copas": ["CopasModel", "copas_bayes", "copas_moment", "copas_tipping", "fit_copas"],
    "copas.ranges": ["ChanceRanges"],
    "counts": ["Counts"],
    "driving_study": ["study_influence"],
    "economics": ["break_even_effect", "cost_per_responder", "treated_risk"],
    "effect_sizes": ["effects_from_counts", "effects_from_limits", "effects_from_means"],
    "errors": ["FitError", "InputError", "NoAnswerError", "PubbiasError", "RangeError"],
    "influence": ["leave_one_out"],
    "limit_meta": ["limit_meta_analysis"],
    "mantel_haenszel": ["pool_mantel_haenszel"],
    "bayes.network": ["copas_network"],
    "copas.registry": ["copas_registry"],
    "bayes.trials": ["Network"],
    "peese": ["pet_peese"],
    "pooling": ["pool"],
    "rank_asymmetry": ["begg_test", "lfk_index"],
    "scenarios": ["Decision", "bias_scenarios"],
    "step_model": ["step_selection"],
    "stress": ["stress_test", "stress_tipping"],
    "studies": ["Studies"],
    "trim_fill": ["trim_and_fill"],
    "verdict": ["bias_verdict"],
    "zvalues": ["caliper_test", "lrbt", "zcurve"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
