"""Masks the secret arguments of a conversation, wherever its text repeats them."""

from dataclasses import dataclass, field
from typing import Any, Self, TypeVar, cast

from django.db.models import Q

from agentconsole.runtime import masking
from agentconsole.runtime.embedded_json import parse
from agentconsole.runtime.jsontext import JsonObject
from sessions.log.events import AgentReplied, CallRequested, CallStarted, InterruptOpened
from sessions.models import EventRow, Session

T = TypeVar("T")

_WITH_ARGUMENTS = (AgentReplied, CallRequested, CallStarted, InterruptOpened)


@dataclass
class SessionSecrets:
    values: list[Any] = field(default_factory=list)
    names: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, session: Session) -> Self:
        """Gather them from the whole logs of the session's root and of its sub-agents.

        A customer may say a card's number long before a call takes it as a secret.
        """
        rows = EventRow.objects.filter(
            # Release 0.1.0 compressed long events, which SQL cannot search.
            Q(data__contains='"secret":') | Q(data__startswith="z"),
            session__in=Session.objects.family(session.root_id or session.id),
            type__in=[each.type for each in _WITH_ARGUMENTS],
        )
        secrets = cls()
        for row in rows:
            match payload := row.event.payload:
                case AgentReplied():
                    for call in payload.calls:
                        secrets._add(next(iter(parse(call.arguments)), None), call.secret)
                case CallRequested() | CallStarted() | InterruptOpened():
                    secrets._add(payload.args, payload.secret)
        return secrets

    def mask(self, value: T) -> T:
        return cast(T, masking.mask_in_value(value, {"": self.values}, [""] if self.values else []))

    def mask_arguments(self, args: JsonObject) -> JsonObject:
        """Mask by name as well, since a value of one or two characters is not searched for."""
        return self.mask(masking.mask_arguments(args, self.names))

    def _add(self, args: Any, secret: tuple[str, ...]) -> None:
        self.names.update(secret)
        if isinstance(args, dict):
            self.values += [args[n] for n in secret if n in args and args[n] not in self.values]
