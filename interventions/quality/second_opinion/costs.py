"""Adds the tokens of second opinions to their sessions.

The tokens of an opinion that does not object are added only once its request is decided. Until
then, a new event or a higher total with no objection beside it would give an approval away.
"""

from contextlib import suppress

from django.db.models import Q

from agentconsole.core import clock, jobs
from agentconsole.core.models import Job
from agentconsole.core.problems import NotFound
from interventions.quality.second_opinion.models import OBJECTIONS, Opinion
from sessions.log.append import Log, locked_log
from sessions.log.events import ModelUsed


def count(log: Log) -> None:
    uncounted = Opinion.objects.filter(session=log.session, is_counted=False, usage__isnull=False)
    due = uncounted.filter(Q(interrupt=None) | Q(is_decided=True) | Q(verdict__in=OBJECTIONS))
    for model, usage in due.order_by("id").values_list("model", "usage"):
        log.append(ModelUsed(model=model, usage=usage, for_second_opinion=True))
    due.update(is_counted=True)


def count_later(log: Log) -> None:
    """Count after the commit. A listener calls this, since it cannot append."""
    session_id = log.session.id
    jobs.enqueue(COUNT_COST, Job(key=str(session_id), session_id=session_id, due_at=clock.now()))


def _run(job: Job) -> None:
    with suppress(NotFound), locked_log(job.key) as log:  # it may have been erased
        count(log)


COUNT_COST = jobs.JobKind("second_opinion.cost", _run, max_attempts=None)
