"""What a test sees of a call that was drawn for a spot check."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self
from uuid import UUID

from agentconsole.accounts.roles import Role
from agentconsole.runtime import masking
from agentconsole.runtime.jsontext import JsonObject
from interventions.quality import models
from interventions.quality.spot_checks import verdicts

if TYPE_CHECKING:
    from agentconsole.testing.console import Console

_SUPERVISOR = "supervisor"


@dataclass(frozen=True)
class SpotCheck:
    """An open spot check. A verdict that is refused raises its `Problem`."""

    console: "Console" = field(repr=False)
    id: UUID = field(repr=False)
    tool: str
    args: JsonObject
    rule: str

    @classmethod
    def of(cls, console: "Console", row: models.SpotCheck) -> Self:
        args = masking.mask_arguments(row.call.args, row.call.secret)
        return cls(console, row.id, row.call.tool, args, row.rule)

    def mark_right(self, comment: str = "", *, by: str = _SUPERVISOR) -> None:
        self._mark(models.Verdict.RIGHT, comment, by)

    def mark_wrong(self, comment: str = "", *, by: str = _SUPERVISOR) -> None:
        self._mark(models.Verdict.WRONG, comment, by)

    def _mark(self, verdict: str, comment: str, by: str) -> None:
        verdicts.give(
            self.id, verdict, by=self.console.person(by, Role.SUPERVISOR), comment=comment
        )
