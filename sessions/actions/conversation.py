"""Starts sessions, writes to them, stops them and retries them."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal
from uuid import UUID

from django.conf import settings

from agentconsole.accounts.access import require, require_agent
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.core.fields import storable
from agentconsole.core.problems import Conflict, Invalid, TooLarge
from agentconsole.runtime import jsontext
from agentconsole.runtime.jsontext import JsonObject
from agentconsole.runtime.plain_json import as_facts
from agentconsole.sdk.agent import IfBusy
from agentconsole.sdk.context import Customer
from agentconsole.sdk.errors import FieldError
from agentconsole.sdk.evidence import File
from agentconsole.sdk.gateway import Gateway
from sessions import files as stored
from sessions import registry, stopping
from sessions.actions.access import audit, steering
from sessions.log.append import Log, new_log
from sessions.log.events import CallbackReceived, MessageReceived, TurnRetried
from sessions.models import Session, Status, StoredFile, title_from

Author = Literal["customer", "staff"]

_BUSY = (Status.RUNNING, Status.WAITING)
_LONGEST_CUSTOMER_ID = 200
_LONGEST_CUSTOMER_TEXT = 10_000


def start_session(
    agent: str,
    message: str,
    *,
    by: Person,
    customer: Customer | None = None,
    metadata: Mapping[str, Any] | None = None,
    files: Sequence[File] = (),
    author: Author = "customer",
) -> Session:
    require(by, Permission.START_SESSIONS)
    if by.agents:
        require_agent(by, agent)
    if agent not in registry.agents_visible_to(by):
        raise Invalid.field("agent", registry.explain_missing(agent, to=by))
    if isinstance(registry.find(agent), Gateway):
        raise Invalid.field("agent", f"{agent} is a gateway. Call its tools at /mcp/{agent}.")
    check_message("message", message, files)
    session = Session(
        agent=agent,
        title=title_from(message or files[0].name),
        metadata=_checked_metadata(metadata or {}),
        started_by=by,
        **customer_columns(customer),
    )
    with new_log(session) as log:
        _append_message(log, message, by, author, files)
    return session


def send_message(
    session_id: UUID | str,
    text: str,
    *,
    by: Person,
    author: Author = "customer",
    if_busy: IfBusy | None = None,
    files: Sequence[File] = (),
) -> Session:
    """Add a message to a session. It never counts as the answer to an open request."""
    with steering(session_id, by) as log:
        check_message("text", text, files)
        session = log.session
        agent = registry.agents().get(session.agent)
        preempts = (if_busy or (agent.if_busy if agent else "queue")) == "preempt"
        if preempts and session.status in _BUSY and not session.taken_over_by:
            stopping.stop(log, "preempted", by.name)
        _append_message(log, text, by, author, files)
    return session


def cancel(session_id: UUID | str, *, by: Person) -> Session:
    """Stop the current turn. This does nothing if the session is idle or has failed."""
    with steering(session_id, by, stops=True) as log:
        if log.session.status in _BUSY:
            stopping.stop(log, "cancelled", by.name)
            audit("session.stopped", log.session, by)
    return log.session


def retry(session_id: UUID | str, *, by: Person) -> Session:
    with steering(session_id, by) as log:
        if log.session.status != Status.FAILED:
            raise Conflict(f"Only a failed turn can be retried. This one is {log.session.status}.")
        if log.session.taken_over_by:
            raise Conflict(f"{log.session.taken_over_by} has the conversation. Hand it back first.")
        log.append(TurnRetried(by=by.name))
        audit("session.retried", log.session, by)
    return log.session


def deliver_callback(session_id: UUID | str, name: str, value: Any, *, by: Person) -> Session:
    """Give `ctx.receive(name)` its value. A value that arrives early is kept until then."""
    with steering(session_id, by) as log:
        if not name.strip():
            raise Invalid.field("name", "Give the name that the agent passes to ctx.receive.")
        log.append(CallbackReceived(name=name, value=value, by=by.name))
        audit("session.callback_sent", log.session, by, name=name)
    return log.session


def check_message(field: str, text: str, files: Sequence[File] = ()) -> None:
    limits = settings.CONFIG.limits
    if not text.strip() and not files:
        raise Invalid.field(field, "Write a message.")
    if len(text) > limits.message_chars:
        raise TooLarge(
            f"The message has {len(text):,} characters, and the limit is "
            f"{limits.message_chars:,} (AGENTCONSOLE_MAX_MESSAGE_CHARS)."
        )
    if len(files) > limits.attachments:
        raise TooLarge(
            f"The message has {len(files)} files, and the limit is {limits.attachments} "
            "(AGENTCONSOLE_MAX_ATTACHMENTS)."
        )
    for file in files:
        if len(file.content) > limits.attachment_bytes:
            raise TooLarge(
                f"{file.name[:100]} has {len(file.content):,} bytes, and the limit is "
                f"{limits.attachment_bytes:,} (AGENTCONSOLE_MAX_ATTACHMENT_BYTES)."
            )


def customer_columns(customer: Customer | None) -> dict[str, str]:
    if customer is None:
        return {}
    if not 0 < len(customer.id.strip()) <= _LONGEST_CUSTOMER_ID:
        problem = f"Must have 1 to {_LONGEST_CUSTOMER_ID} characters."
        raise Invalid([FieldError(("customer", "id"), problem)])
    for field, text in (("name", customer.name), ("url", customer.url)):
        if len(text) > _LONGEST_CUSTOMER_TEXT:
            problem = f"Must have at most {_LONGEST_CUSTOMER_TEXT:,} characters."
            raise Invalid([FieldError(("customer", field), problem)])
    if customer.url and not customer.url.lower().startswith(("http://", "https://")):
        raise Invalid([FieldError(("customer", "url"), "Must start with http:// or https://.")])
    return {
        "customer_id": storable(customer.id),
        "customer_name": storable(customer.name),
        "customer_url": storable(customer.url),
    }


def _checked_metadata(metadata: Mapping[str, Any]) -> JsonObject:
    plain: JsonObject = as_facts(metadata)
    limit = settings.CONFIG.limits.metadata_chars
    if (size := len(jsontext.dumps(plain))) > limit:
        raise TooLarge(
            f"The metadata takes {size:,} characters of JSON, and the limit is {limit:,} "
            "(AGENTCONSOLE_MAX_METADATA_CHARS). Send an id instead, and let a tool look it up."
        )
    return plain


def _append_message(log: Log, text: str, by: Person, author: Author, files: Sequence[File]) -> None:
    purpose = StoredFile.Purpose.ATTACHMENT
    refs = tuple(stored.store(log.session.id, stored.identified(file), purpose) for file in files)
    log.append(MessageReceived(text=text, author=author, by=by.name, files=refs))
