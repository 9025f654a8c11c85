from uuid import UUID

from django.http import StreamingHttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from agentconsole.accounts.access import require
from agentconsole.accounts.bearer import ApiRequest
from agentconsole.accounts.roles import Permission
from agentconsole.audit import search, verification
from agentconsole.audit.exports import Export, Format
from agentconsole.audit.schemas import AuditEntry
from agentconsole.audit.verification import Head
from agentconsole.core.http.api.pagination import Page, paginate
from agentconsole.core.http.dates import Moment

router = Router(tags=["audit"])


class AuditQuery(BaseModel):
    q: str = Field("", description="Words in the subject or the details, or a hash's start.")
    since: Moment | None = None
    until: Moment | None = Field(None, description="Not included.")
    actor: str = ""
    action: str = ""
    agent: str = ""
    tool: str = ""
    customer: str = ""
    session: UUID | None = None

    def filters(self) -> search.Filters:
        return search.Filters(**dict(self))


class ChainHead(BaseModel):
    head: str


class Verification(BaseModel):
    whole: bool
    head: str = Field(description="The last entry that was found intact.")
    broken_at: int | None
    fault: str


@router.get("audit", response=Page[AuditEntry])
def list_entries(
    request: ApiRequest, wanted: Query[AuditQuery], cursor: str | None = None
) -> Page[AuditEntry]:
    found = search.find_entries(wanted.filters(), by=request.auth)
    return paginate(found, cursor, AuditEntry.of, order=("-seq",))


@router.get("audit/export", response=None)
def export(
    request: ApiRequest, wanted: Query[AuditQuery], format: Format = "jsonl"
) -> StreamingHttpResponse:
    """Export every matching entry, oldest first. The export is itself recorded."""
    return Export(wanted.filters(), format, by=request.auth).response(request)


@router.get("audit/head", response=ChainHead)
def head(request: ApiRequest) -> ChainHead:
    """Get the chain's last entry.

    Keep it outside the database, and a later verification can prove that no entries were cut from
    the end.
    """
    require(request.auth, Permission.READ_AUDIT)
    return ChainHead(head=str(Head.current()))


@router.get("audit/verification", response=Verification)
def verify(request: ApiRequest, head: Query[list[str]] = []) -> Verification:  # noqa: B006
    """Walk the whole chain, which must still hold each `head` that was saved earlier."""
    check = verification.verify([Head.parse(each) for each in head], by=request.auth)
    return Verification(
        whole=check.broken_at is None,
        head=str(Head(check.head_seq, check.head_hash)),
        broken_at=check.broken_at,
        fault=check.finding,
    )


@router.get("audit/{int:seq}", response=AuditEntry)
def get_entry(request: ApiRequest, seq: int) -> AuditEntry:
    return AuditEntry.of(search.get_entry(seq, by=request.auth))
