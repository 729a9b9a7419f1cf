"""A paper's claim, with the value that doxa measures and the verdict that follows from it."""

from dataclasses import dataclass, replace
from typing import Literal

Verdict = Literal["reproduced", "differs", "illustrative", "failed"]
Band = tuple[float, float]


@dataclass(frozen=True)
class Claim:
    """One measured statement of a paper.

    Attributes
    ----------
    id : str
        Such as "B5", or "B4.mean" for one of several measurements.
    statement : str
        What is measured.
    paper_value : float or str
        What the paper reports.
    measured : float
        What doxa measures.
    band : tuple of float, optional
        The closed interval in which a correct implementation's value lies. None if it cannot be tested.
    reason : str
        Why a correct implementation differs from the paper, if it does.
    size : str
        The ensemble behind `measured`.
    """

    id: str
    statement: str
    paper_value: float | str
    measured: float
    band: Band | None = None
    reason: str = ""
    size: str = ""

    @property
    def verdict(self) -> Verdict:
        """One of "reproduced", "differs" (for a known `reason`), "illustrative" (no `band`) and "failed"."""
        if self.band and not self.band[0] <= self.measured <= self.band[1]:
            return "failed"
        return "differs" if self.reason else "reproduced" if self.band else "illustrative"


def attach_size(size: str, *claims: Claim) -> list[Claim]:
    """Return copies of `claims` whose ensemble is described by `size`."""
    return [replace(claim, size=size) for claim in claims]


def build_band(centre: float, tolerance: float) -> Band:
    """Return the band of values within `tolerance` of `centre`."""
    return centre - tolerance, centre + tolerance
