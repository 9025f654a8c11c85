"""A tool that its own framework pauses has not failed, and will be entered again.

The console hears of the pause as the call's result, so it waits for no outcome. Whichever process
resumes the run finds that result, and goes on from it.
"""

from dataclasses import dataclass

from agentconsole.client.proposals import Call
from agentconsole.client.values import Claim, Outcome
from agentconsole.runtime import jsontext, masking
from agentconsole.runtime.jsontext import JsonObject

FOR_A_SUB_AGENT = "It goes on when its sub-agent's request is decided."
BY_ITSELF = "The tool paused itself. To start it again takes a new approval."


@dataclass(frozen=True)
class Pause:
    asks_again: bool
    args: JsonObject
    note: str


def result(why: str, claim: Claim) -> JsonObject:
    return {"paused": why, "args": claim.args, "note": claim.note}


def read(outcome: Outcome, call: Call) -> Pause | None:
    match outcome.result:
        case {"paused": why, "args": dict(args), "note": str(note)} if why in (
            FOR_A_SUB_AGENT,
            BY_ITSELF,
        ):
            # The console keeps no secret in a result, so those values are this process's own.
            masked = [name for name, each in args.items() if masking.MASK in jsontext.dumps(each)]
            own = {name: call.args[name] for name in (*call.secret, *masked) if name in call.args}
            return Pause(why == BY_ITSELF, args | own, note)
    return None
