"""Storms: bursts of requests that are reviewed together."""

from django.db import models
from django.db.models import Exists, OuterRef, Q

from agentconsole.accounts.models import Person
from agentconsole.core.fields import LabelField
from interventions.models.interrupts import Interrupt


class StormQuerySet(models.QuerySet["Storm"]):
    def visible_to(self, person: Person) -> "StormQuerySet":
        """Keep the storms that hold a request that this person may see.

        An empty storm is visible if its agent is.
        """
        if person.visibility.is_everything:
            return self.all()
        members = Interrupt.objects.filter(storm=OuterRef("pk"))
        is_empty = ~Exists(members) & ~Q(agent__in=person.visibility.hidden_agents)
        return self.filter(Exists(members.visible_to(person)) | is_empty)


class Storm(models.Model):
    """A burst of requests for one agent, tool and code."""

    agent = LabelField()
    tool = LabelField()
    code = LabelField()
    threshold = models.PositiveIntegerField()
    started_at = models.DateTimeField()
    last_at = models.DateTimeField()
    quiet_at = models.DateTimeField()  # when its window will hold no more requests
    digest_at = models.DateTimeField(null=True)  # cleared once the digest has gone out
    ended_at = models.DateTimeField(null=True)

    objects = StormQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=["agent", "tool", "code"], condition=Q(ended_at=None), name="storm_raging"
            ),
        )

    def is_visible_to(self, person: Person) -> bool:
        visible = Storm.objects.visible_to(person)
        return person.visibility.is_everything or visible.filter(pk=self.pk).exists()
