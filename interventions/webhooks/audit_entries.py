"""Records a change to a webhook in the audit log, without its URL or its secret."""

from agentconsole.accounts.models import Person
from agentconsole.audit import chain
from agentconsole.core.realtime import topics
from interventions.webhooks.models import Webhook


def record(action: str, webhook: Webhook, by: Person | None, summary: str = "") -> None:
    topics.announce("webhooks")
    state = {"host": webhook.host, "events": webhook.events, "enabled": webhook.enabled}
    team = {"team": webhook.team.name} if webhook.team else {}
    details = {"summary": summary, "webhook": webhook.pk, **state, **team}
    chain.record(action, by=by, subject=f"Webhook {webhook.label}", details=details)
