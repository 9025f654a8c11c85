from datetime import datetime
from typing import Self
from uuid import UUID

from ninja import Router, Status
from pydantic import BaseModel, Field

from agentconsole.accounts.bearer import ApiRequest
from agentconsole.core.http.api.bodies import Input
from agentconsole.core.http.api.pagination import Page, paginate
from interventions.retention import customers, erasure, expiry, legal_holds
from interventions.retention.models import LegalHold

router = Router(tags=["retention"])


class Retention(Input):
    days: int | None = Field(description="How long a finished session is kept; null for ever.")
    includes_audit: bool = Field(False, description="Also erase its audit entries' details.")


class NewHold(Input):
    reason: str
    customer: str = ""
    session: UUID | None = None


class LegalHoldOut(BaseModel):
    id: int
    customer: str
    session: UUID | None
    reason: str
    placed_by: str
    created_at: datetime
    warning: str | None = Field(description="Set if no session has this customer id.")

    @classmethod
    def of(cls, hold: LegalHold) -> Self:
        return cls(
            id=hold.pk,
            customer=hold.customer_id,
            session=hold.session_id,
            reason=hold.reason,
            placed_by=hold.placed_by.name,
            created_at=hold.created_at,
            warning=customers.mismatch(hold.customer_id) or None,
        )


class ErasureRequest(Input):
    customer: str
    reference: str = Field("", description="Such as a ticket's number. It is kept for good.")
    dry_run: bool = False


class Erasure(BaseModel):
    sessions: int
    open_requests: int
    files: int
    audit_entries: int
    obstacle: str = Field(description="In a dry run, why the erasure would be refused.")


@router.get("retention", response=Retention)
def get_retention(request: ApiRequest) -> Retention:
    schedule = expiry.get_schedule(by=request.auth)
    return Retention(days=schedule.days, includes_audit=schedule.includes_audit)


@router.put("retention", response=Retention)
def set_retention(request: ApiRequest, body: Retention) -> Retention:
    expiry.set_schedule(body.days, includes_audit=body.includes_audit, by=request.auth)
    return body


@router.get("holds", response=Page[LegalHoldOut])
def list_holds(request: ApiRequest, cursor: str | None = None) -> Page[LegalHoldOut]:
    return paginate(
        legal_holds.list_holds(by=request.auth), cursor, LegalHoldOut.of, order=("-id",)
    )


@router.post("holds", response={201: LegalHoldOut})
def place_hold(request: ApiRequest, body: NewHold) -> Status[LegalHoldOut]:
    """Keep one session, or all of a customer's, from expiry and erasure."""
    return Status(201, LegalHoldOut.of(legal_holds.place_hold(**dict(body), by=request.auth)))


@router.delete("holds/{int:hold_id}", response={204: None})
def release_hold(request: ApiRequest, hold_id: int) -> Status[None]:
    legal_holds.release_hold(hold_id, by=request.auth)
    return Status(204, None)


@router.post("erasures", response=Erasure)
def erase(request: ApiRequest, body: ErasureRequest) -> Erasure:
    """Erase all of one customer's data. The id is in the body, so that no access log keeps it."""
    if body.dry_run:
        found = erasure.footprint_of(body.customer, by=request.auth)
    else:
        found = erasure.erase_customer(body.customer, reference=body.reference, by=request.auth)
    return Erasure(**vars(found))
