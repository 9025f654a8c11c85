"""The route that mints a customer's token, and the routes that accept it."""

from datetime import datetime
from uuid import UUID

from django.http import HttpRequest
from ninja import Router, Status
from ninja.security import HttpBearer
from pydantic import BaseModel, Field

from agentconsole.accounts.bearer import ApiRequest
from agentconsole.core.http.api.bodies import Input
from interventions.customer_chat import conversation, tokens
from interventions.customer_chat.conversation import Message, Standing
from sessions.api.routes import Seq
from sessions.api.schemas import Accepted

router = Router(tags=["customer"])


class CustomerRequest(HttpRequest):
    auth: tokens.CustomerToken


class CustomerBearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> tokens.CustomerToken:
        return tokens.admit(token)


class TokenIn(Input):
    seconds: int = Field(default=900, ge=1, le=86_400)


class TokenOut(BaseModel):
    token: str
    session: UUID
    expires_at: datetime


class CustomerMessageIn(Input):
    text: str


class CustomerMessages(BaseModel):
    """Pass `next` as `?after=` for the page that follows."""

    items: list[Message]
    next: str | None
    status: Standing
    delayed: bool = Field(description="The agent is on hold, so its answer will take longer.")


@router.post("sessions/{uuid:session_id}/customer-tokens", response={201: TokenOut})
def mint_token(
    request: ApiRequest, session_id: UUID, body: TokenIn | None = None
) -> Status[TokenOut]:
    token, expires_at = tokens.mint(
        session_id, by=request.auth, seconds=(body or TokenIn()).seconds
    )
    return Status(201, TokenOut(token=token, session=session_id, expires_at=expires_at))


@router.get("customer/messages", auth=CustomerBearer(), response=CustomerMessages)
def read_conversation(request: CustomerRequest, after: Seq = 0) -> CustomerMessages:
    session = request.auth.session
    stretch = conversation.read(session, after)
    return CustomerMessages(
        items=stretch.messages,
        next=str(stretch.through) if stretch.more else None,
        status=conversation.standing(session),
        delayed=conversation.is_delayed(session),
    )


@router.post("customer/messages", auth=CustomerBearer(), response={202: Accepted})
def say(request: CustomerRequest, body: CustomerMessageIn) -> Status[Accepted]:
    conversation.say(request.auth, body.text)
    return Status(202, Accepted(session=request.auth.session.id))
