"""What a report holds."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import pandas as pd
import xarray as xr


@dataclass(frozen=True)
class Claim:
    """A statement in a paper, what was measured, and the test between the two."""

    claim: str
    paper: str
    measured: str
    tolerance: str
    holds: bool

    @property
    def verdict(self) -> str:
        return "reproduced" if self.holds else "differs"

    @classmethod
    def near(cls, claim: str, paper: float, measured: float, within: float) -> Self:
        """The paper gives a number."""
        holds = bool(abs(measured - paper) <= within)
        return cls(claim, f"{paper:g}", f"{measured:.3g}", f"±{within:.3g}", holds)

    @classmethod
    def above(cls, claim: str, paper: str, measured: float, bound: float) -> Self:
        """The paper gives words, which we read as a lower bound."""
        return cls(claim, paper, f"{measured:.3g}", f"above {bound:.3g}", bool(measured > bound))

    @classmethod
    def below(cls, claim: str, paper: str, measured: float, bound: float) -> Self:
        """The paper gives words, which we read as an upper bound."""
        return cls(claim, paper, f"{measured:.3g}", f"below {bound:.3g}", bool(measured < bound))

    @classmethod
    def same(cls, claim: str, paper: str, measured: str) -> Self:
        """The paper names an outcome."""
        return cls(claim, paper, measured, "the same", paper == measured)


@dataclass(frozen=True)
class Figure:
    """A figure is drawn from its data alone, so the saved data is all that it shows."""

    name: str
    caption: str
    data: xr.Dataset
    draw: Callable[[xr.Dataset], Any]


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    frame: pd.DataFrame
    is_folded: bool = False  # shown only on request
    shown: pd.DataFrame | None = None  # on the page, if not the whole frame


@dataclass(frozen=True)
class Section:
    """Paragraphs, figures and tables, in order. `claims` are those of the study `study`."""

    title: str
    items: Sequence[str | Figure | Table]
    study: str = ""
    claims: Sequence[Claim] = ()


@dataclass(frozen=True)
class Report:
    """`failures` holds the cause for each input file that had to be left out."""

    title: str
    sections: Sequence[Section]
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def claims(self) -> pd.DataFrame:
        rows = [
            {"study": section.study, **asdict(claim), "verdict": claim.verdict}
            for section in self.sections
            for claim in section.claims
        ]
        columns = ["study", "claim", "paper", "measured", "verdict", "tolerance"]
        return pd.DataFrame(rows, columns=columns)

    def items(self, kind: type) -> list[Any]:
        """All figures, or all tables."""
        return [item for part in self.sections for item in part.items if isinstance(item, kind)]
