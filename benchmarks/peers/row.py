"""One line of the table."""

from typing import NamedTuple


class Row(NamedTuple):
    work: str
    ours: float
    peer: str
    theirs: float
    unit: str
    target: float | None = None  # the highest ratio that meets it

    def __str__(self):
        ratio = self.ours / self.theirs
        target, verdict = ("", "") if self.target is None else (f"{self.target:.2g}", "met")
        if self.target is not None and ratio > self.target:
            verdict = "**missed**"
        ours, theirs = (f"{float(f'{amount:.3g}'):,g} {self.unit}" for amount in (self.ours, self.theirs))
        cells = [self.work, ours, f"{self.peer}: {theirs}", f"{float(f'{ratio:.2g}'):g}", target, verdict]
        return f"| {' | '.join(cells)} |"
