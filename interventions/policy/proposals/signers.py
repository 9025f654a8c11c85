"""Who may accept a proposal. Every change carries the names of two different admins.

The first is normally the author. A proposal from the command line has no known author, and one
whose author is no longer an admin has lost its first name. Two admins must then accept it.
"""

from agentconsole.accounts import issued_access
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Permission
from agentconsole.audit.chain import COMMAND_LINE
from agentconsole.core import clock
from interventions.policy.models import Proposal
from interventions.policy.proposals import option

_INSTEAD = (
    "An account counts as its own person 24 hours after it was set up, and a token if you make it "
    "yourself on the Tokens page."
)


def names_behind(by: Person | str) -> set[str]:
    """Return everyone who could be making this request. `COMMAND_LINE` could be anybody."""
    if isinstance(by, str):
        return {COMMAND_LINE}
    return {by.name} | issued_access.others_behind(by, option.on_since() or clock.now())


def is_signed(proposal: Proposal) -> bool:
    """Return True if an admin stands behind it, so that one more can put it in force."""
    return proposal.signer is not None and proposal.signer.may(Permission.ADMINISTER)


def objection(proposal: Proposal, person: Person) -> str | None:
    """Return why this admin may not accept the proposal, or None if they may."""
    own = names_behind(person)
    if COMMAND_LINE in own:
        return f"Your account or token was set up on the command line. {_INSTEAD}"
    if not is_signed(proposal):
        return None
    assert proposal.signer
    if person == proposal.signer:
        did = "proposed this" if person.name == proposal.author else "have accepted this already"
        return f"You {did}. Another admin must accept it."
    if person.name in proposal.names:
        return (
            f"You set up the account or made the token that {proposal.signer.name} used for this, "
            f"so you do not count as a second person. {_INSTEAD}"
        )
    if shared := sorted(own & set(proposal.names)):
        return (
            f"{shared[0]} could have proposed this, and also set up your account or made your "
            f"token, so you do not count as a second person. {_INSTEAD}"
        )
    return None


def who_may_accept(proposal: Proposal) -> list[str]:
    """Return the names of the admins who could accept it now, once signed in."""
    return [each.name for each in option.admins() if objection(proposal, each) is None]
