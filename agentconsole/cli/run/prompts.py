"""Decides a request at the terminal, through the same action as the browser."""

import getpass
import sys
import termios
from contextlib import suppress
from typing import Any

import click

from agentconsole.accounts import people
from agentconsole.accounts.models import Person
from agentconsole.accounts.roles import Role
from agentconsole.core.display.text import spelled
from agentconsole.core.problems import Conflict, Forbidden, Invalid, NotFound
from agentconsole.runtime import jsontext
from agentconsole.runtime.schema_walker import Schema
from interventions import last_messages, lookup
from interventions.as_seen import Screen
from interventions.models import Action, Interrupt, Kind
from interventions.requests import decisions, giving_back

_LEAVE = "leave"
_GIVE_BACK = "give it back to the agent"
_KEYS = {Action.APPROVE: "a", Action.MODIFY: "e", Action.ANSWER: "w", Action.REJECT: "r"}
_WORDS: dict[str, dict[str, str]] = {
    Kind.APPROVAL: {Action.MODIFY: "edit and approve"},
    Kind.QUESTION: {Action.ANSWER: "write an answer"},
    Kind.UNKNOWN_OUTCOME: {
        Action.ANSWER: "it happened: write its result",
        Action.APPROVE: "run it again",
        Action.REJECT: "report it as failed",
    },
    Kind.LOOP_GUARD: {Action.APPROVE: "let it go on", Action.REJECT: "end the turn"},
    Kind.HAND_OVER: {Action.APPROVE: "take the conversation", Action.REJECT: "give it back"},
}


class Prompter:
    def __init__(self, person: Person | None) -> None:
        self._person = person

    def offer(self, request: Interrupt) -> int:
        """Ask the person to decide a request. Return the revision that they have dealt with."""
        _show(request)
        while action := _choose(request):
            try:
                decided = self._decide(request, action)
            except (Invalid, NotFound) as mistake:
                _say(str(mistake), fg="red")
                continue
            except (Conflict, Forbidden) as refusal:
                _say(str(refusal), fg="red")
                if refusal.extra.keys() & {"unread_message", "facts_version"}:
                    return self.offer(lookup.get_interrupt(request.id, self._who()))
                break
            if decided.is_open:
                _say("Recorded. It needs another person too.")
            return decided.revision
        return request.revision

    def _decide(self, request: Interrupt, action: str) -> Interrupt:
        given = _details(request, action)
        comment = _ask("Comment for the agent", "")
        if action == _GIVE_BACK:
            return giving_back.give_back(request.id, by=self._who(), comment=comment)
        return decisions.decide(
            request.id,
            action,
            by=self._who(),
            comment=comment,
            revision=request.revision,
            seen=request.last_message,
            facts_version=request.facts_version,
            screen=Screen("terminal"),
            **given,
        )

    def _who(self) -> Person:
        """Return the person who decides, and ask for their name the first time.

        No password is needed: whoever has this shell has the database, and could add any account.
        """
        if self._person is None:
            name = _ask("Decide as", _login_name())
            try:
                self._person = people.find_person(name)
            except NotFound:
                if not click.confirm(f"Add {spelled(name)} as an operator?", err=True):
                    raise
                self._person = people.add_person(name, Role.OPERATOR)
        return self._person


def _show(request: Interrupt) -> None:
    """Print a request whole and exactly, since what the person reads here is what runs."""
    _say("")
    _say(request.summary or request.reason, bold=True)
    _say(f"{request.reason} ({request.code}, {request.priority} priority)")
    parts = {"Call": request.tool, "Customer": request.customer_name or request.customer_id}
    for title, text in (parts | {"Preview": request.preview}).items():
        if text:
            _say(f"{title}: {text}")
    for title, values in {"Arguments": request.shown_args, "Facts": request.shown_facts}.items():
        if values:
            _say(f"{title}:")
            for name, value in values.items():
                _say(f"  {name} = {jsontext.dumps(value)}")
    if request.evidence:
        _say("It has evidence, which the link above shows.", fg="yellow")
    for check in request.context.checks:
        _say(f"To check: {check.text}", fg="yellow")
    for message in last_messages.unread(request):
        _say(f"The customer wrote again, unread by the agent: {message.text}", fg="yellow")


def _choose(request: Interrupt) -> str | None:
    """Ask for an action, or return None to leave the request open.

    There is no default, and keys that were typed before the request showed are discarded.
    """
    offered = {_KEYS[action]: action.value for action in request.actions}
    if giving_back.is_offered(request):
        offered["b"] = _GIVE_BACK
    words = _WORDS[request.kind]
    menu = [f"[{key}] {words.get(action, action)}" for key, action in offered.items()]
    with suppress(termios.error, OSError):
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
    while True:
        key = click.prompt("  ".join([*menu, "[l] leave it open"]), err=True).strip().lower()
        for letter, action in offered.items():
            if key in (letter, action):
                return action
        if key in (_LEAVE, _LEAVE[0]):
            return None


def _details(request: Interrupt, action: str) -> dict[str, Any]:
    schema = Schema.of(request.schema)
    if action == Action.MODIFY:
        args = request.shown_args or {}
        editable = [name for name in args if name not in (*request.locked, *request.secret)]
        return {"args": args | {n: _value(n, schema.member(n), args[n]) for n in editable}}
    if action != Action.ANSWER:
        return {}
    if request.kind == Kind.UNKNOWN_OUTCOME:
        return {"value": _ask("Its result", "")}
    if fields := {name: schema.member(name) for name in schema.names}:
        defaults = request.default if isinstance(request.default, dict) else {}
        given = {
            n: _value(n, each, defaults.get(n, each.keywords.get("default")))
            for n, each in fields.items()
        }
        return {"value": {name: each for name, each in given.items() if each is not None}}
    return {"value": _value("Answer", schema, request.default)}


def _value(name: str, schema: Schema, current: Any) -> Any:
    """Ask for one value. Text is typed as it is, anything else as JSON, and Enter keeps it."""
    kind = schema.keywords.get("type")
    choices = " or ".join(map(str, ["yes", "no"] if kind == "boolean" else schema.choices))
    shown = (
        "" if current is None else current if isinstance(current, str) else jsontext.dumps(current)
    )
    text = _ask(f"{name} ({choices})" if choices else name, shown)
    if text == spelled(shown):
        return current
    if kind == "boolean":
        return {"y": True, "t": True, "n": False, "f": False}.get(text.lower()[:1], text)
    if kind == "string" or (isinstance(current, str) and text != "null"):
        return text
    try:
        return jsontext.loads_exactly(text)
    except ValueError:
        return text


def _ask(label: str, default: str) -> str:
    typed = click.prompt(spelled(label), spelled(default), show_default=bool(default), err=True)
    return str(typed)


def _say(text: str, **style: Any) -> None:
    """Print text with its later lines indented, so that none can be mistaken for one of ours."""
    click.secho(spelled(text).replace("\n", "\n    │ "), err=True, **style)


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return ""
