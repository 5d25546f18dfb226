"""A paper's claim, with this project's result and the verdict of a stated decision rule."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

REPRODUCED = "reproduced"
NOT_REPRODUCED = "not reproduced"
UNCHECKED = "cannot be checked"


@dataclass(frozen=True)
class Claim:
    """One row of the claims table, whose columns have the names of these fields.

    Attributes
    ----------
    paper : str
        The paper's short name.
    where : str
        The paper's table, figure or section. Together with `statement`, it identifies the claim within the paper.
    statement : str
        The paper's value or words.
    ours : str
        This project's value with its uncertainty, or the reason why there is none.
    rule : str
        The condition on that value under which the statement counts as reproduced.
    holds : bool or None
        Whether the condition is met, or None if the statement cannot be checked.
    """

    paper: str
    where: str
    statement: str
    ours: str
    rule: str
    holds: bool | None

    @property
    def verdict(self) -> str:
        """`REPRODUCED`, `NOT_REPRODUCED` or `UNCHECKED`."""
        if self.holds is None:
            return UNCHECKED
        return REPRODUCED if self.holds else NOT_REPRODUCED


def write_claims(path: Path, claims: Iterable[Claim]) -> None:
    """Write `claims` as a JSON list."""
    # `holds` may be a NumPy boolean, which json cannot serialise.
    rows = [asdict(claim) | {"holds": None if claim.holds is None else bool(claim.holds)} for claim in claims]
    path.write_text(json.dumps(rows, indent=1), encoding="utf-8")


def read_claims(path: Path) -> list[Claim]:
    """Read a file that `write_claims` wrote."""
    return [Claim(**row) for row in json.loads(path.read_bytes())]
