"""The histogram of |z| beside what the bias test fitted to it."""

from dataclasses import dataclass

import numpy as np

from pubbias_core.checks import Floats
from pubbias_core.frames import DataFrame, data_frame
from pubbias_core.zvalues.selection import Fit, components, paper_components
from pubbias_core.zvalues.tally import Tally, regular_edges


@dataclass(frozen=True, eq=False)
class Densities:
    """Mean densities in bins of |z|, as shares of the reported results per unit of z."""

    edges: Floats
    threshold: float
    observed: Floats
    """NaN where the values do not say, as above the z of "<.001"."""
    fitted: Floats
    no_bias: Floats
    """The best fit that has no selection."""
    restored: Floats
    """The fit with the unreported results put back."""

    def columns(self) -> dict[str, Floats]:
        """Return the table by column. `z` is the middle of each bin."""
        return {
            "z": (self.edges[:-1] + self.edges[1:]) / 2,
            "observed": self.observed,
            "fitted": self.fitted,
            "no_bias": self.no_bias,
            "restored": self.restored,
        }

    def to_frame(self) -> DataFrame:
        """Return a row per bin."""
        return data_frame(self.columns())


def densities(tally: Tally, df: float | None, null_weights: Floats, fit: Fit, bins_below: int) -> Densities:
    """Return the densities in bins that have the threshold as an edge."""
    edges = regular_edges(tally.threshold, bins_below)
    widths = np.diff(edges)
    fitted, restored = _chances(edges, (edges[:-1] < tally.threshold).astype(float), tally.threshold, df, fit)
    # Bounds are shared out as the fit expects, and each cell's count evenly over its width.
    in_cells, _ = _chances(tally.edges, tally.cell_below, tally.threshold, df, fit)
    cumulative = np.append(0, tally.attribution(in_cells).sum(axis=0)[:-1].cumsum()) / tally.n
    known = np.minimum(edges, tally.edges[-2])
    observed = np.diff(np.interp(known, tally.edges[:-1], cumulative))
    observed = np.divide(
        observed, np.diff(known), out=np.full(len(widths), np.nan), where=2 * np.diff(known) > widths
    )
    no_bias = components(edges, df) @ null_weights
    return Densities(edges, tally.threshold, observed, fitted / widths, no_bias / widths, restored / widths)


def _chances(
    edges: Floats, below: Floats, threshold: float, df: float | None, fit: Fit
) -> tuple[Floats, Floats]:
    """Return the reported and the conducted results in each cell, per reported result."""
    plain = components(edges, df) @ fit.weights
    conducted = plain + paper_components(edges, threshold) @ fit.filtered_weights
    return below * fit.shown * plain + (1 - below) * conducted, conducted
