"""The one durable job queue, and the threads of periodic work.

See docs/explanation/jobs.md.
"""

from agentconsole.core.jobs.attempts import run_due, run_lane, without_database
from agentconsole.core.jobs.dispatcher import JobRunner
from agentconsole.core.jobs.kinds import JobKind, register
from agentconsole.core.jobs.periodic import Periodic, at_most_every, in_batches, log_errors
from agentconsole.core.jobs.queue import cancel, cancel_for_session, claim, enqueue, finish, retry
from agentconsole.core.models import Job

__all__ = [
    "Job",
    "JobKind",
    "JobRunner",
    "Periodic",
    "at_most_every",
    "cancel",
    "cancel_for_session",
    "claim",
    "enqueue",
    "finish",
    "in_batches",
    "log_errors",
    "register",
    "retry",
    "run_due",
    "run_lane",
    "without_database",
]
