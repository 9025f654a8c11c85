"""`{% load proposals %}`: what every tab of the policy says about proposals."""

from django import template

from interventions.policy.models import Proposal
from interventions.policy.proposals import option

register = template.Library()


@register.simple_tag
def needs_two_people() -> bool:
    return option.is_on()


@register.simple_tag
def open_proposals() -> int:
    return Proposal.objects.open().count()
