"""Results as pandas tables. pandas is slow to import, so it loads only when one is asked for."""

from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import pandas

DataFrame: TypeAlias = "pandas.DataFrame"


def data_frame(data: Any, columns: list[str] | None = None) -> DataFrame:
    import pandas

    return pandas.DataFrame(data, columns=columns)
