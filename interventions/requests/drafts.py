"""Shows what a modification would be, before it is sent. Nothing of the request changes."""

import copy
from functools import partial
from typing import Any

from django.core import signing

from agentconsole.accounts.access import require
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.problems import Invalid
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from interventions import as_seen, lookup, request_context
from interventions.context.call_context import CallContext
from interventions.models import Action, Interrupt
from interventions.policy import store
from interventions.requests import hooks, modifications, opening


def draft(interrupt: Interrupt, args: Any, *, by: Person) -> Interrupt:
    """Return an unsaved copy of the request, as these arguments would leave it.

    Raises `Invalid` where the modification would, and `Unavailable` if the hooks take too long.
    """
    require(by, Permission.DECIDE)
    lookup.require_open(interrupt)
    if Action.MODIFY not in interrupt.actions:
        raise Invalid.field("args", "The arguments of this request cannot be changed.")
    propose = partial(modifications.propose, interrupt, args)
    proposal = hooks.run(interrupt.tool, propose, hooks.TIME_LIMIT_ON_DEMAND)
    changed = _copy(interrupt, **opening.about_revision(proposal), approvers=[])
    changed.stored_context = request_context.from_the_log(changed).stored()
    verdict = store.current().judge(changed.case, allows_suspended=True)
    changed.stored_terms = modifications.terms_after(interrupt, verdict).model_dump(mode="json")
    return changed


def context_for(interrupt: Interrupt, args: JsonObject) -> CallContext:
    """Explain the ids in edited arguments from the log alone. No hook runs."""
    return request_context.from_the_log(_copy(interrupt, args=args | interrupt.secret_args))


def receipt(changed: Interrupt, by: Person) -> str:
    """Sign what a draft shows. The page sends it back with the decision, for the audit entry."""
    shown = {"args": jsontext.digest(changed.shown_args), "shown": as_seen.of_a_draft(changed)}
    return _signer(changed, by).sign_object(jsontext.dumps_exactly(shown), compress=True)


def shown_by(signed: str, revised: Interrupt, by: Person) -> JsonObject | None:
    """Return what a receipt says was shown, if it is for the arguments that were then sent."""
    try:
        receipt = jsontext.loads_exactly(_signer(revised, by).unsign_object(signed))
    except signing.BadSignature:
        return None
    shown: JsonObject = receipt["shown"]
    return shown if receipt["args"] == jsontext.digest(revised.shown_args) else None


def _signer(interrupt: Interrupt, by: Person) -> signing.Signer:
    return signing.Signer(salt=f"interventions.draft:{interrupt.id}:{by.id}")


def _copy(interrupt: Interrupt, **fields: Any) -> Interrupt:
    changed = copy.copy(interrupt)
    for name, value in fields.items():
        setattr(changed, name, value)
    return changed
