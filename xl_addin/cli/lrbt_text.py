"""The results of `pubbias lrbt` as text."""

from pathlib import Path
from typing import Any

from xl_addin.cli.printing import echo, paragraph, table

Summary = dict[str, Any]

_METHODS = {"default": "LRBT default", "paper": "LRBT paper", "caliper": "Caliper", "zcurve": "z-curve"}
_ZCURVE_RATES = {
    "err": "replication rate",
    "soric_fdr": "Sorić's false discovery bound",
    "file_drawer_ratio": "file-drawer ratio",
}


def show(file: Path, results: Summary) -> None:
    """Print the methods side by side, then the groups, then the notes."""
    column = f', column "{results["column"]}"' if results["column"] else ""
    lines = paragraph(
        f"{file.name}{column}: {results['n']:,} {results['kind']}-values, "
        f"{results['odr']:.1%} significant at {results['alpha']:g}."
    )
    lines += ["", *_methods(results), ""]
    if "bootstrap_p" in results:
        lines.append(f"Bootstrap p-value ({results['model']} model): {_p(results['bootstrap_p'])}")
    if "error" not in (curve := results["zcurve"]):
        lines += [
            f"z-curve {name}: {_estimate(curve, rate, f'{rate}_')}" for rate, name in _ZCURVE_RATES.items()
        ]
    notes = [*results["notes"]]
    for method, name in _METHODS.items():
        own = results[method].get("notes", [results[method].get("error")])
        notes += [f"{name}: {note}" for note in own if note not in results["notes"]]
    if groups := results.get("groups"):
        lines += ["", *_groups(groups, results["model"]), ""]
        notes += _group_notes(groups, results["notes"])
    echo([*lines, *(line for note in notes for line in paragraph(note, "Note: "))])


def _methods(results: Summary) -> list[str]:
    rows = []
    for method, name in _METHODS.items():
        result, is_curve = results[method], method == "zcurve"
        missing = _estimate(result, "missing", "missing_" if is_curve else "")
        rows.append((name, _p(result.get("p")), missing, _estimate(result, "edr", "" if is_curve else None)))
    return table(("Method", "p-value", "Missing share (95%)", "Discovery rate (95%)"), rows)


def _groups(groups: list[Summary], model: str) -> list[str]:
    other = "paper" if model == "default" else "default"
    columns = {
        "Group": [group["group"] for group in groups],
        "Values": [f"{group['n']:,}" for group in groups],
        "p-value": [_p(group.get("p")) for group in groups],
        "Missing share (95%)": [_estimate(group, "missing", "") for group in groups],
        f"Missing, {other}": [_estimate(group.get(other, {}), "missing", None) for group in groups],
    }
    if any("bootstrap_p" in group for group in groups):
        columns["Bootstrap p"] = [_p(group.get("bootstrap_p")) for group in groups]
    return table(list(columns), list(zip(*columns.values(), strict=True)))


def _group_notes(groups: list[Summary], shown: list[str]) -> list[str]:
    named: dict[str, list[str]] = {}
    for group in groups:
        for note in group.get("notes", [group.get("error")]):
            if note not in shown:
                named.setdefault(note, []).append(group["group"])
    return [
        f"{', '.join(labels) if len(labels) <= 3 else f'{len(labels):,} groups'}: {note}"
        for note, labels in named.items()
    ]


def _p(p_value: float | None) -> str:
    if p_value is None:
        return ""
    return f"{p_value:.3g}" if p_value > 1e-300 else "<1e-300"


def _estimate(result: Summary, name: str, prefix: str | None) -> str:
    """Return a value, with the limits that are stored under `prefix`."""
    if name not in result:
        return ""
    if prefix is None or result.get(f"{prefix}lower") is None:
        return f"{result[name]:.3f}"
    return f"{result[name]:.3f} ({result[f'{prefix}lower']:.3f} to {result[f'{prefix}upper']:.3f})"
