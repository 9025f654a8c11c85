"""Lets a session's page show what the queue knows about the person who holds it."""

from django import template

from interventions.models import HeldConversation
from sessions.models import Session

register = template.Library()


@register.simple_tag
def held_conversation(session: Session) -> HeldConversation | None:
    if not session.taken_over_by:
        return None
    return HeldConversation.objects.filter(session=session).first()
