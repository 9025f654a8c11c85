"""The conversations that people hold. These rows change only under the session's lock."""

from django.db import models
from django.db.models import F

from agentconsole.accounts.models import Person
from agentconsole.core.fields import LabelField
from interventions.models.interrupts import Interrupt
from sessions.models import Session, visible_sessions


class HeldConversationQuerySet(models.QuerySet["HeldConversation"]):
    def visible_to(self, person: Person) -> "HeldConversationQuerySet":
        return self.filter(visible_sessions(person.visibility, "session__"))

    def longest_wait_first(self) -> "HeldConversationQuerySet":
        listed = self.select_related("session", "holder__user").defer("session__checkpoint")
        return listed.order_by(F("waiting_since").asc(nulls_last=True), "taken_at")


class HeldConversation(models.Model):
    """A session in which a person answers the customer. The row lasts until the hand-back."""

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True, related_name="+")
    holder = models.ForeignKey(Person, models.PROTECT, related_name="+")
    taken_at = models.DateTimeField()
    assigned_by = LabelField(default="")  # the supervisor who gave it to the holder
    note = LabelField(default="")  # that supervisor's, which is kept out of the log
    answered_at = models.DateTimeField(null=True)
    waiting_since = models.DateTimeField(null=True)  # the customer's oldest unanswered message
    unread = models.PositiveIntegerField(default=0)  # messages that the holder has not seen
    # The open hand-over request, while the conversation is back in the queue.
    request = models.ForeignKey(Interrupt, models.SET_NULL, null=True, related_name="+")

    objects = HeldConversationQuerySet.as_manager()

    @property
    def customer(self) -> str:
        return self.session.customer_name or self.session.customer_id or "a customer"
