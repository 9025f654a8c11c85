"""Filters of the figures and the rehearsals: `{% load insights %}`."""

import math

from django import template

from agentconsole.core.display.diffs import differences
from agentconsole.runtime import jsontext
from interventions.insights.rehearsal.sandboxes import can_rehearse

register = template.Library()

register.filter("as_json", lambda value: jsontext.dumps(value))
register.filter("can_rehearse", can_rehearse)
register.filter("changes_to", lambda before, after: list(differences(before, after)))


@register.filter
def percent_up(share: float) -> str:
    """Format a share as a percentage, rounded up because it is an upper bound."""
    return f"{math.ceil(round(share * 1000, 3)) / 10:g}%"


@register.filter
def percent(share: float) -> str:
    return f"{round(share * 100, 1 if share >= 0.01 else 3):g}%"
