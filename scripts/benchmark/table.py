"""One measurement beside its yardstick, as a row of a Markdown table."""

import math
from dataclasses import dataclass

from .runner import Report

PER_GIGABYTE = 1e-9
MEV_PER_KCAL_MOL = 43.3641

COLUMNS = {
    "case": 20,
    "measure": 30,
    "kernridge": 10,
    "other": 10,
    "which": 18,
    "ratio": 8,
    "target": 14,
    "met": 3,
}


def scaled(report: Report, key: str, factor: float) -> float | None:
    return float(report[key]) * factor if key in report else None


def gigabytes(report: Report) -> float | None:
    return scaled(report, "peak_memory", PER_GIGABYTE)


@dataclass(frozen=True)
class Target:
    """The range in which a ratio should lie."""

    low: float = 0
    high: float = math.inf

    def __str__(self) -> str:
        if self.high == math.inf:
            return f">= {self.low:g}"
        return f"{self.low:g} to {self.high:g}" if self.low else f"<= {self.high:g}"


def within(share: float) -> Target:
    return Target(1 - share, 1 + share)


@dataclass(frozen=True)
class Row:
    """The ratio is ours over the other's; for a speed-up, the other's over ours."""

    measure: str
    ours: float | None
    other: float | None = None
    which: str = ""
    target: Target | None = None
    is_speedup: bool = False

    def ratio(self) -> float | None:
        if not self.ours or not self.other:
            return None
        return self.other / self.ours if self.is_speedup else self.ours / self.other


def speedup(
    measure: str, ours: float | None, other: float | None, which: str, least: float | None
) -> Row:
    return Row(measure, ours, other, which, Target(least) if least else None, is_speedup=True)


def format_cells(cells: list[str]) -> str:
    padded = (cell.ljust(width) for cell, width in zip(cells, COLUMNS.values(), strict=True))
    return f"| {' | '.join(padded)} |"


def format_header() -> str:
    return f"{format_cells(list(COLUMNS))}\n{format_cells(['-' * n for n in COLUMNS.values()])}"


def format_row(case: str, row: Row) -> str:
    ours, other = ("" if value is None else f"{value:.5g}" for value in (row.ours, row.other))
    ratio = row.ratio()
    shown = met = ""
    if ratio is not None:
        shown = f"{ratio:.2f}x" if row.is_speedup else f"{ratio:.4f}"
        if row.target:
            met = "yes" if row.target.low <= ratio <= row.target.high else "NO"
    which = row.which if other else ""
    return format_cells([case, row.measure, ours, other, which, shown, str(row.target or ""), met])
