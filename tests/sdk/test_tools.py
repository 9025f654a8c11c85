import functools
import subprocess
import sys
from datetime import date
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import AfterValidator, SecretStr

from agentconsole import Agent, Context, Link, Region, tool, workflow
from agentconsole.runtime import loops
from agentconsole.sdk.errors import InvalidArguments, SetupError


@tool(summary="Refund ${amount:,} by {due:%d %B} to {card}", secret="card")
def refund(ctx: Context, amount: Decimal, due: date, card: str = "", json: bool = False) -> str:
    """Send money back.

    Args:
        amount: In dollars.
    """
    return f"Refunded {amount}"


def test_importing_the_sdk_does_not_import_django():
    code = "import sys, agentconsole, agentconsole.providers; assert 'django' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_schema_comes_from_the_hints_and_the_docstring():
    schema = refund.spec.schema
    assert (refund.effect, refund.description) == ("write", "Send money back.")
    assert (list(schema["properties"]), schema["required"]) == (
        ["amount", "due", "card", "json"],
        ["amount", "due"],
    )
    assert schema["properties"]["amount"]["description"] == "In dollars."


def test_a_tool_stays_a_plain_function():
    assert refund(Context(session_id="s"), Decimal(5), date(2027, 1, 2)) == "Refunded 5"
    assert refund.__name__ == "refund"


def test_a_headline_is_made_from_typed_arguments_and_hides_secrets():
    args = refund.arguments.settle({"amount": "1200.50", "due": "2027-01-02", "card": "4242"})
    assert refund.headline(args) == "Refund $1,200.50 by 02 January to ••••••"
    assert refund.locked == ("card",)


@pytest.mark.parametrize(
    ("summary", "headline"),
    [
        (lambda amount: f"Pay {amount}", "Pay 5"),
        (lambda args: f"Pay {args['to']}", "Pay Ltd"),
        (lambda **args: f"Pay {len(args)}", "Pay 2"),
        (lambda amount: 1 / 0, "Pay out"),
    ],
)
def test_a_summary_can_be_a_function_of_the_arguments(summary, headline):
    pay = tool(name="pay_out", summary=summary)(lambda amount, to: None)
    assert pay.headline({"amount": 5, "to": "Ltd"}) == headline


def test_only_a_change_of_types_or_effect_makes_a_new_version():
    def version(hint, prose="", effect="write"):
        def pay(amount: hint): ...

        pay.__doc__ = f"Pay.\n\nArgs:\n    amount: {prose}"
        return tool(effect=effect)(pay).version

    assert version(int, "Dollars.") == version(int, "In dollars.")
    assert len({version(int), version(float), version(int, effect="read")}) == 3


def test_a_validator_that_would_change_what_was_reviewed_is_refused():
    @tool
    def pay(cents: Annotated[int, AfterValidator(lambda amount: amount * 100)]): ...

    with pytest.raises(InvalidArguments, match="changes these values each time"):
        pay.arguments.settle({"cents": 5})


def takes_secret(card: SecretStr): ...
def takes_socket(process: subprocess.Popen): ...
def plain(order_id: str): ...


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: tool(effect="reed")(plain), "one of read, idempotent, write"),
        (lambda: tool(efect="read")(plain), "no option 'efect'"),
        (lambda: tool(summary="{order}")(plain), "'order', which is not one of its arguments"),
        (lambda: tool(secret=["pin"])(plain), "'pin', which is not one of its arguments"),
        (lambda: tool(name="two words")(plain), "cannot call a tool named"),
        (lambda: tool(name="t")(lambda *args: None), "own named parameter"),
        (lambda: tool(takes_secret), "secret="),
        (lambda: tool(takes_socket), "JSON cannot carry"),
        (lambda: Agent(name="a", model="openai:x", tools=[plain]), "Put @tool on it"),
        (lambda: Agent(name="a", model="openai:x", tools=[refund, refund]), "two tools named"),
        (lambda: Agent(name="a", model="openai:x", if_busy="drop"), '"queue" or "preempt"'),
        (lambda: workflow(plain), r"must take \(ctx, message\)"),
        (lambda: Context(session_id="s").ask("Sure?"), "Only the body of a tool"),
    ],
)
def test_a_mistake_in_a_definition_says_how_to_fix_it(mistake, message):
    with pytest.raises(SetupError, match=message):
        mistake()


def test_evidence_refuses_a_script_link_and_a_region_in_pixels():
    with pytest.raises(ValueError, match="https://"):
        Link("javascript:alert(1)")
    with pytest.raises(ValueError, match="fractions"):
        Region(10, 10, 40, 40)


class Ledger:
    def __init__(self, name):
        self.name = name

    @tool
    def credit(self, ctx: Context, amount: int) -> str:
        """Add money."""
        return f"{amount} to {self.name}"

    def __call__(self, amount: int) -> str:
        return f"{amount} to {self.name}"


def credit(amount: int, ledger: str = "other") -> str:
    return f"{amount} to {ledger}"


def lines(amount: int):
    yield f"{amount} to main"


async def awaited_lines(amount: int):
    yield f"{amount} to main"


@pytest.mark.parametrize(
    "made",
    [
        Ledger("main").credit,
        tool(Ledger("main")),
        tool(functools.partial(credit, ledger="main")),
        tool(lines),
        tool(awaited_lines),
    ],
)
def test_a_method_an_object_a_partial_or_a_generator_is_a_tool(made):
    assert list(made.spec.schema["properties"]) == ["amount"]
    result = loops.resolved(made.invoke(Context(session_id="s"), {"amount": 5}))
    assert result in ("5 to main", ["5 to main"])


def test_a_method_needs_its_instance():
    with pytest.raises(SetupError, match="Take it from an instance"):
        Agent(name="a", model="openai:x", tools=[Ledger.credit])


HINTS_NOT_YET_DEFINED = """
from agentconsole import Agent, Context, tool, workflow

def describe(amount: {later}) -> {later}:
    return f"Pay {{amount}}"

def offered(ctx: Context) -> {later}:
    return [tool(summary=describe, name="pay")(lambda amount: None)]

@workflow
def filing(ctx: Context, message: {later}) -> {later}: ...

agent = Agent(name="payer", model="openai:none", tools=[offered])
(pay,) = offered(None)

def unreadable(order: {later}): ...
"""


def test_a_hint_that_is_not_defined_yet_matters_only_among_a_tools_own_arguments():
    """Python 3.14 lets it go without quotes, as with an import under `TYPE_CHECKING`."""
    defined = {"__name__": __name__}
    later = "Later" if sys.version_info >= (3, 14) else '"Later"'

    exec(HINTS_NOT_YET_DEFINED.format(later=later), defined)

    assert (defined["filing"].name, defined["pay"].name) == ("filing", "pay")
    with pytest.raises(SetupError, match="A type hint of unreadable cannot be read"):
        tool(defined["unreadable"])
