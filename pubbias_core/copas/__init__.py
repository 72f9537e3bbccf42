"""The Copas selection model."""

from pubbias_core.copas.average import CopasAverage, copas_bayes
from pubbias_core.copas.fit import CopasFit, CopasFits
from pubbias_core.copas.model import CopasModel, fit_copas
from pubbias_core.copas.moment import copas_moment
from pubbias_core.copas.tipping import CopasTipping, copas_tipping

__all__ = [
    "CopasAverage",
    "CopasFit",
    "CopasFits",
    "CopasModel",
    "CopasTipping",
    "copas_bayes",
    "copas_moment",
    "copas_tipping",
    "fit_copas",
]
