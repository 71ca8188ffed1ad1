"""What the user can say about how a file is read, and the limits of what is read."""

from collections.abc import Sequence
from dataclasses import dataclass

from thetahat.errors import DataError

DELIMITERS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
DECIMALS = {"point": ".", "comma": ","}

MOST_BYTES = 4_000_000_000
MOST_COLUMNS = 20_000
MOST_UNPACKED_BYTES = 500_000_000
MOST_SHEET_CELLS = 20_000_000
MOST_PARQUET_CELLS = 500_000_000


@dataclass(frozen=True)
class Settings:
    """The flags of the same names. What is None is worked out from the file."""

    sheet: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip: int = 0
    na: Sequence[str] = ()
    totals: str | None = None
    named: Sequence[str] = ()  # The columns that other flags name, which help to find the header.

    @property
    def mark(self) -> str | None:
        return DECIMALS.get(self.decimal or "")


def check_size(what: str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise DataError(
            f"{what} more than {limit:,} {unit}, which is the limit. "
            "Save only the rows and columns that are needed, as CSV or Parquet."
        )
