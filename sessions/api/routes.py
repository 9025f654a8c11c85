from typing import Annotated, Any
from uuid import UUID

from django.http import HttpResponse
from ninja import Query, Router

from agentconsole.accounts.bearer import ApiRequest
from agentconsole.core.http.api.pagination import PAGE_SIZE, Page, paginate
from sessions import actions, registry
from sessions.api import schemas
from sessions.api.schemas import Accepted, AgentOut, EventOut, ListedSession, SessionOut
from sessions.downloads import download
from sessions.log import frames
from sessions.log.reading import read_events
from sessions.search import matches
from sessions.search.queries import find_sessions

router = Router(tags=["sessions"])

Seq = Annotated[int, Query(ge=0, le=schemas.LARGEST_SEQ)]
_ACCEPTED: dict[int, Any] = {202: Accepted}


@router.get("agents", response=Page[AgentOut])
def list_agents(request: ApiRequest) -> Page[AgentOut]:
    agents = registry.agents_visible_to(request.auth).values()
    return Page(items=[AgentOut.of(agent) for agent in agents], next=None)


@router.get("sessions", response=Page[ListedSession])
def list_sessions(
    request: ApiRequest, wanted: Query[schemas.SessionQuery], cursor: str | None = None
) -> Page[ListedSession]:
    """List sessions, the newest first. A service sees only its own."""
    found = find_sessions(wanted.filters(), by=request.auth)
    found = found.select_related("started_by__user").defer("checkpoint")
    listed = paginate(found, cursor, ListedSession.of)
    lines = matches.in_sessions([each.id for each in listed.items], wanted.q)
    for each in listed.items:
        if line := lines.get(each.id):
            each.match = schemas.MatchOut(seq=line.seq, by=line.by, text=line.text)
    return listed


@router.post("sessions", response={201: SessionOut})
def start_session(request: ApiRequest, body: schemas.NewSession) -> SessionOut:
    session = actions.start_session(
        body.agent,
        body.message,
        by=request.auth,
        customer=body.customer.value() if body.customer else None,
        metadata=body.metadata or {},
        files=[file.value() for file in body.files],
        author=body.author,
    )
    return SessionOut.of(session)


@router.get("sessions/{uuid:session_id}", response=SessionOut)
def get_session(request: ApiRequest, session_id: UUID) -> SessionOut:
    return SessionOut.of(actions.view_session(session_id, request.auth))


@router.get("sessions/{uuid:session_id}/events", response=Page[EventOut])
def list_events(
    request: ApiRequest, session_id: UUID, after: Seq = 0, cursor: Seq = 0
) -> Page[EventOut]:
    """List a session's events, the oldest first. Pass `next` as `after` or as `cursor`."""
    actions.view_session(session_id, request.auth)
    found = read_events(session_id, after=max(after, cursor), limit=PAGE_SIZE + 1)
    items = [EventOut(**frames.public(event)) for event in found[:PAGE_SIZE]]
    return Page(items=items, next=str(items[-1].seq) if len(found) > PAGE_SIZE else None)


@router.get("sessions/{uuid:session_id}/files/{key}")
def get_file(request: ApiRequest, session_id: UUID, key: str) -> HttpResponse:
    """Download an attachment, a piece of evidence or a large result that an event names."""
    return download(session_id, key, by=request.auth)


@router.post("sessions/{uuid:session_id}/messages", response=_ACCEPTED)
def send_message(request: ApiRequest, session_id: UUID, body: schemas.NewMessage) -> Accepted:
    actions.send_message(
        session_id,
        body.text,
        by=request.auth,
        author=body.author,
        if_busy=body.if_busy,
        files=[file.value() for file in body.files],
    )
    return Accepted(session=session_id)


@router.post("sessions/{uuid:session_id}/cancel", response=_ACCEPTED)
def cancel_turn(request: ApiRequest, session_id: UUID) -> Accepted:
    """Stop the current turn. A write that is already running finishes, and is recorded."""
    actions.cancel(session_id, by=request.auth)
    return Accepted(session=session_id)


@router.post("sessions/{uuid:session_id}/retry", response=_ACCEPTED)
def retry_turn(request: ApiRequest, session_id: UUID) -> Accepted:
    """Continue a failed turn from its last step."""
    actions.retry(session_id, by=request.auth)
    return Accepted(session=session_id)


@router.post("sessions/{uuid:session_id}/fork", response={201: SessionOut})
def fork_session(
    request: ApiRequest, session_id: UUID, body: schemas.Fork | None = None
) -> SessionOut:
    """Copy a session up to an event, and let the copy continue. It inherits no approval."""
    return SessionOut.of(actions.fork(session_id, by=request.auth, at=body.at if body else None))


@router.post("sessions/{uuid:session_id}/callbacks/{name}", response=_ACCEPTED)
def deliver_callback(
    request: ApiRequest, session_id: UUID, name: str, body: schemas.Callback | None = None
) -> Accepted:
    """Give `ctx.receive(name)` its value."""
    actions.deliver_callback(session_id, name, body.value if body else None, by=request.auth)
    return Accepted(session=session_id)


@router.post("sessions/{uuid:session_id}/take-over", response=_ACCEPTED)
def take_over(request: ApiRequest, session_id: UUID) -> Accepted:
    actions.take_over(session_id, by=request.auth)
    return Accepted(session=session_id)


@router.post("sessions/{uuid:session_id}/answer", response=_ACCEPTED)
def answer_customer(request: ApiRequest, session_id: UUID, body: schemas.Answer) -> Accepted:
    """Answer the customer in the agent's place, after taking over the conversation."""
    actions.answer_customer(session_id, body.text, by=request.auth)
    return Accepted(session=session_id)


@router.post("sessions/{uuid:session_id}/hand-back", response=_ACCEPTED)
def hand_back(
    request: ApiRequest, session_id: UUID, body: schemas.HandBack | None = None
) -> Accepted:
    actions.hand_back(session_id, by=request.auth, note=body.note if body else "")
    return Accepted(session=session_id)
