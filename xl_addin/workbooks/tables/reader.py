"""The one reader of study tables behind every command."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from pubbias_core.checks import Floats, choose
from pubbias_core.counts import Counts
from pubbias_core.effect_sizes import LOG_MEASURES, MEASURES, EffectSizes, analysis_scale
from pubbias_core.errors import InputError, PubbiasError
from pubbias_core.studies import MAX_STUDIES, Studies
from xl_addin.workbooks.tables import conversion
from xl_addin.workbooks.tables.columns import Header, TableColumn
from xl_addin.workbooks.tables.files import read_sheets
from xl_addin.workbooks.tables.grouping import split_outcomes
from xl_addin.workbooks.tables.layouts import Layout, find_table, size_column
from xl_addin.workbooks.tables.measures import Scale
from xl_addin.workbooks.tables.networks import refuse_mixed_comparisons
from xl_addin.workbooks.tables.options import ReadOptions
from xl_addin.workbooks.tables.outcomes import Line, Outcome, choose_lines, choose_outcome
from xl_addin.workbooks.tables.screening import listing, refuse_pooled_row, refuse_unread_inclusion, screen
from xl_addin.workbooks.tables.sources import Source, choose_source
from xl_addin.workbooks.tables.values import check_widths, read_values

_DESCRIPTIONS = {
    "events": "events",
    "non_events": "patients without the event",
    "n": "patients",
    "mean": "mean",
    "sd": "standard deviation",
    "se": "standard error",
    "variance": "variance",
    "o_minus_e": "observed minus expected events",
}


@dataclass(frozen=True)
class ColumnReading:
    """How one column was read."""

    letter: str
    header: str
    meaning: str


@dataclass(frozen=True, kw_only=True, eq=False)
class StudyTable:
    """One outcome of a file. Every column has a value for each label, even where there is no effect."""

    path: Path
    sheet: str | None
    outcome: str
    """Its name, or empty text."""
    measure: str | None
    """One of `MEASURES`; None when neither the file nor the user names it."""
    layout: str
    labels: tuple[str, ...]
    rows: tuple[int, ...]
    """Where each study stands in the file."""
    columns: dict[str, Floats]
    """By layout: events_t, n_t, events_c, n_c ("counts"); mean_t, sd_t, n_t, mean_c, sd_c, n_c ("means");
    estimate, lower, upper ("limits"); or effect, se on the analysis scale ("effects")."""
    data_measure: str
    """The `measure` with which `META_EFFECTS` reads `columns`, such as "logOR" for logged limits."""
    level: float
    """The confidence level of the limits."""
    sizes: Floats | None
    """The patients in each study, where the file gives them all."""
    effect_sizes: EffectSizes
    studies: Studies
    """Those with an effect."""
    reading: tuple[ColumnReading, ...]
    notes: tuple[str, ...]

    @property
    def scale(self) -> str | None:
        """The scale of `studies`, such as "logOR"."""
        return self.measure and analysis_scale(self.measure)

    @property
    def counts(self) -> Counts | None:
        """The trials as counts, where the file gives those."""
        return Counts(**self.columns, labels=self.labels) if self.layout == "counts" else None


@dataclass(frozen=True)
class StudyFile:
    """A file's outcomes. Each is read when asked for, so that a fault in one does not spoil the rest."""

    header: Header
    layouts: list[Layout]
    outcomes: list[Outcome]
    options: ReadOptions

    def table(self, outcome: Outcome | None = None) -> StudyTable:
        """Return one of `outcomes`; left out, the one that the options name, or the only one."""
        place = self.header.sheet.place
        outcome = outcome or choose_outcome(place, self.outcomes, self.options.outcome)
        if len(self.outcomes) > 1:
            place += f", outcome {outcome.number}"
        lines = choose_lines(place, outcome, self.options.subgroup)
        if len(lines) > MAX_STUDIES:
            raise InputError(f"{place}: there are {len(lines):,} rows; the limit is {MAX_STUDIES:,} studies.")
        check_widths(self.header, lines)
        refuse_unread_inclusion(place, self.header, lines)
        refuse_mixed_comparisons(place, self.header, lines)
        with np.errstate(all="ignore"):
            offered = [read_values(self.header, layout, lines, self.options) for layout in self.layouts]
            source = choose_source(place, offered, outcome, self.options)
            return self._assemble(place, outcome, lines, source)

    def _assemble(self, place: str, outcome: Outcome, lines: list[Line], source: Source) -> StudyTable:
        layout, scale, level = source.values.layout, source.scale, source.values.layout.level
        keep, left_out = screen(place, source, lines, outcome, self.options)
        differing = [lines[position] for position in source.disagreeing if keep[position]]
        lines = list(compress(lines, keep))
        numbers = {role: values[keep] for role, values in source.values.numbers.items()}
        labels = [line.label or f"row {line.number}" for line in lines]
        try:
            columns, sizes, studies = _compute(layout.name, numbers, scale, level, labels)
        except PubbiasError:
            # Again, under labels that say where the fault is.
            located = [f"row {line.number} ({line.label})".removesuffix(" ()") for line in lines]
            try:
                _compute(layout.name, numbers, scale, level, located)
            except PubbiasError as error:
                raise InputError(f"{place}: {str(error)[0].lower()}{str(error)[1:]}") from error
            raise
        refuse_pooled_row(place, lines, sizes)
        notes = (
            *layout.notes,
            *scale.notes,
            *left_out,
            *sizes.notes,
            *listing("The file's own effect differs from that of its raw data, which is used", differing),
            *_repeat_notes(lines),
        )
        return StudyTable(
            path=self.header.sheet.path,
            sheet=self.header.sheet.name,
            outcome=outcome.name,
            measure=scale.measure,
            layout=layout.name,
            labels=tuple(labels),
            rows=tuple(line.number for line in lines),
            columns=columns,
            data_measure=conversion.data_measure(scale) if layout.name == "limits" else scale.measure or "",
            level=level,
            sizes=self._sizes(columns, lines),
            effect_sizes=sizes,
            studies=studies,
            reading=_reading(outcome.label, layout, scale, level),
            notes=notes,
        )

    def _sizes(self, columns: dict[str, Floats], lines: Sequence[Line]) -> Floats | None:
        if "n_t" in columns:
            return columns["n_t"] + columns["n_c"]
        if (layout := size_column(self.header)) is None:
            return None
        numbers = np.array([*read_values(self.header, layout, lines, self.options).numbers.values()])
        return numbers.sum(axis=0) if (numbers > 0).all() else None


def open_study_file(path: str | Path, options: ReadOptions | None = None) -> StudyFile:
    """Return the study table in a CSV, TSV or Excel file, with its outcomes."""
    path, options = Path(path), options or ReadOptions()
    if options.measure is not None:
        options = replace(options, measure=choose("--measure", options.measure, MEASURES + LOG_MEASURES))
    header, layouts = find_table(path, read_sheets(path, options.sheet), options)
    return StudyFile(header, layouts, split_outcomes(header, layouts), options)


def read_study_table(path: str | Path, options: ReadOptions | None = None) -> StudyTable:
    """Return the studies of a file's only outcome, or of the one that `options` names."""
    return open_study_file(path, options).table()


def _compute(
    layout: str, numbers: dict[str, Floats], scale: Scale, level: float, labels: list[str]
) -> tuple[dict[str, Floats], EffectSizes, Studies]:
    columns = conversion.standard_columns(layout, numbers, scale, labels)
    sizes = conversion.effect_sizes(layout, columns, scale, level, labels)
    if not sizes.included.any():
        raise InputError(" ".join(("No study gives an effect.", *sizes.notes)))
    return columns, sizes, sizes.studies()


def _repeat_notes(lines: Iterable[Line]) -> tuple[str, ...]:
    repeated = [
        label for label, count in Counter(line.label for line in lines).items() if label and count > 1
    ]
    if not repeated:
        return ()
    return (
        f"Named in more than one row, yet treated as independent studies: {'; '.join(repeated)}. "
        "If the rows are different outcomes, name their column with --column outcome=HEADER.",
    )


def _reading(
    label: TableColumn | None, layout: Layout, scale: Scale, level: float
) -> tuple[ColumnReading, ...]:
    effect = "effect" if scale.measure is None else conversion.data_measure(scale)
    meanings: dict[tuple[int, str, str], list[str]] = {}
    for role, column in (({"study": label} if label else {}) | layout.columns).items():
        arm = {"_t": ", treated arm", "_c": ", control arm"}.get(role[-2:], "")
        named = {
            "study": "study",
            "effect": f"{effect} (logged for the analysis)" if scale.ratios else effect,
        }
        named |= {end: f"{end} {level * 100:g}% limit" for end in ("lower", "upper")}
        meaning = named.get(role) or _DESCRIPTIONS[role[:-2] if arm else role] + arm
        meanings.setdefault((column.index, column.letter, column.header), []).append(meaning)
    return tuple(
        ColumnReading(letter, name, "; ".join(parts)) for (_, letter, name), parts in sorted(meanings.items())
    )
