"""What is stored with a request: the records that its call names, and the list to check."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict

from agentconsole.runtime.jsontext import JsonObject
from interventions.context import ids
from interventions.context.ids import Path

IN_RECORD = "@"  # begins the path of an id in the changed record, rather than in the arguments
SECOND_OPINION = "second_opinion"  # the code of its objection

# The codes of the checks that come from running the tool's hooks, and not from the log.
TOOL_WARNING, CHECK_REFUSES, RULE_REFUSES = "tool_warning", "check_refuses", "rule_refuses"


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class Origin(Stored):
    """The result in the log that something was taken from."""

    tool: str
    seq: int
    at: str  # in ISO form
    was_sent: bool = False  # by an outside agent. `at` is then when it came, not when it was read

    @property
    def time(self) -> datetime:
        return datetime.fromisoformat(self.at)


class Record(Stored):
    id: str
    fields: Any  # an object, or the text that a lookup gave
    origin: Origin
    telling: list[tuple[str, Any]] = []
    rivals: int = 0  # other records that the id may name instead
    is_cut: bool = False  # it was too large to keep whole

    def without_cut_fields(self) -> "Record":
        if not self.is_cut:
            return self
        fields = self.fields if isinstance(self.fields, dict) else {}
        kept = {
            name: value
            for name, value in fields.items()
            if not (isinstance(value, dict | list) or str(value).endswith("…"))
        }
        return self.model_copy(update={"fields": kept})


class Check(Stored):
    """One fact that a reviewer should look at. `seq` or `request` is its source."""

    code: str
    lead: str
    detail: str = ""
    seq: int | None = None
    request: str | None = None
    by: str = ""  # the rule or the tool that says so, if one does
    change: JsonObject = {}  # new values that it suggests for some of the arguments

    @property
    def text(self) -> str:
        return f"{self.lead} {self.detail}".strip()

    @property
    def is_second_opinion(self) -> bool:
        return self.code == SECOND_OPINION and self.seq is not None  # a warn rule may have the name

    @property
    def is_refusal(self) -> bool:
        return self.code in (CHECK_REFUSES, RULE_REFUSES)


class CallContext(Stored):
    """What explains one call. Secrets are masked in all of it."""

    records: dict[str, Record] = {}  # by the path of the id
    changed: str | None = None  # the argument that names the record being changed
    touched_by: Origin | None = None  # the newest write to that record since it was read
    labels: dict[str, str] = {}  # by id: the tool's author's own words for it
    choices: dict[str, list[tuple[str, str]]] = {}  # by argument: other ids, each with a label
    checks: list[Check] = []

    def stored(self) -> JsonObject:
        return self.model_dump(exclude_defaults=True)

    @property
    def changed_record(self) -> Record | None:
        return self.records.get(self.changed or "")

    @property
    def hook_checks(self) -> list[Check]:
        return [e for e in self.checks if e.code in (TOOL_WARNING, CHECK_REFUSES, RULE_REFUSES)]

    @property
    def second_opinion(self) -> Check | None:
        return next((each for each in self.checks if each.is_second_opinion), None)

    @property
    def last_seq(self) -> int:
        """The `seq` of the newest event that it rests on."""
        origins = [*(each.origin for each in self.records.values()), self.touched_by]
        return max((each.seq or 0 for each in [*origins, *self.checks] if each), default=0)

    def record_at(self, path: Path) -> Record | None:
        return self.records.get(ids.path_text(path))

    def by_argument(self, args: Mapping[str, Any]) -> JsonObject:
        """Return the record that each argument names, or the list of them for a list of ids."""
        found: JsonObject = {}
        for name, value in args.items():
            if record := self.record_at((name,)):
                found[name] = record.fields
            elif isinstance(value, list) and value:
                records = [self._record_of_item(name, index) for index in range(len(value))]
                if all(records):  # a partial list would let a condition pass over the rest
                    found[name] = [each.fields for each in records if each]
        return found

    def for_conditions(self, args: Mapping[str, Any]) -> JsonObject:
        """Return `by_argument` without the fields that were cut, which would pass for whole."""
        whole = {path: each.without_cut_fields() for path, each in self.records.items()}
        return self.model_copy(update={"records": whole}).by_argument(args)

    def _record_of_item(self, name: str, index: int) -> Record | None:
        path = ids.path_text((name, index))
        inner = (each for key, each in self.records.items() if key.startswith(f"{path}."))
        return self.records.get(path) or next(inner, None)
