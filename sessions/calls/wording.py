"""What the model is told about a call that did not simply run."""

from collections.abc import Sequence

from agentconsole.runtime import jsontext
from sessions.state.calls import Call

LAST_STEP = (
    "This is the last step of this turn, and no tool can be called. Tell the user what has been "
    "done and what remains."
)
TRUNCATED = (
    "Not run: the reply hit the token limit, so the arguments may be incomplete. Make the call "
    "again, in a shorter reply."
)
EXPIRED = "Not run: the request expired before anyone decided. Nobody rejected it."
UNANSWERED = "The question expired before anyone answered."
UNDECIDED = "Not run yet: this call still waits for a person."
TAKEN_OVER = "A member of staff took over the conversation."
HANDED_OVER = "Not run: a member of staff has taken this over, and will deal with it."


def rejected(comment: str) -> str:
    return _with_comment("Not run: a reviewer rejected this call.", comment)


def given_back(comment: str) -> str:
    text = (
        "Not run: the customer has written again, and a reviewer gave the call back. Read their "
        "message, and make the call again only if they still want it."
    )
    return _with_comment(text, comment)


def declined(comment: str) -> str:
    return _with_comment("A member of staff declined.", comment)


def reported_failed(comment: str) -> str:
    return _with_comment("The call was cut off, and a reviewer reports that it failed.", comment)


def denied(reason: str) -> str:
    return f"Not run: the policy does not allow this. {reason}".strip()


def simulated(preview: str = "", *, would_ask: bool = False) -> str:
    wait = " It would first wait for a person." if would_ask else ""
    return f"(Simulated, in a rehearsal.{wait}) {preview or 'Assume that the call succeeded.'}"


def modified(call: Call) -> str:
    """Return the note that goes before the result of a call that a person changed."""
    changes = "; ".join(f"{name} = {jsontext.dumps(new)}" for name, new in call.changes.items())
    note = f"A reviewer changed the arguments, and the call ran with: {changes}."
    return f"{_with_comment(note, call.change_comment or '')}\nResult:\n"


def cancelled(call: Call, *, taken_over: bool) -> str:
    if call.forked:
        return "Not run in this session, which is a fork. It may have run in the original."
    why = "a member of staff took over the conversation" if taken_over else "the turn was stopped"
    why = why if call.has_turn else "it was cancelled"
    if call.had_unknown_outcome:
        return f"An attempt was cut off, and may have taken effect. Not run again, because {why}."
    return f"{'Not finished' if call.attempt else 'Not run'}, because {why}."


def given_up(call: Call, reason: str) -> str:
    if call.had_unknown_outcome:
        return f"An attempt was cut off, and may have taken effect. Not run again. {reason}"
    return f"{'Not finished' if call.attempt else 'Not run'}. {reason}"


def partly_done(result: str, steps: Sequence[str]) -> str:
    return f"{result}\nThese parts of it were completed before that: {', '.join(steps)}."


def shortened(text: str, limit: int) -> str:
    """Cut the middle out of a long text, with a note that tells the model what is missing."""
    if len(text) <= limit:
        return text
    head, tail = text[: limit * 4 // 5], text[-(limit // 5) :]
    left_out = len(text) - len(head) - len(tail)
    return f"{head}\n[Shortened: {left_out:,} of {len(text):,} characters are left out.]\n{tail}"


def _with_comment(text: str, comment: str) -> str:
    return f"{text} Their comment: {comment}" if comment else text
