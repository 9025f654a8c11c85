from agentconsole import Customer
from agentconsole.audit.search import Filters, find_entries
from interventions.retention.erasure import erase_customer
from tests.agents.bookkeeper import bookkeeper


def actions_found(text):
    return {entry.action for entry in find_entries(Filters(q=text), by=None)}


def test_a_customers_name_finds_their_entries_until_it_is_erased(console):
    session = console.start(bookkeeper, customer=Customer("c-1", "Åsa 王芳"))
    console.decide(console.request(session))
    console.start(bookkeeper, customer=Customer("c-2", "Someone else"))
    assert actions_found("åsa 王芳") >= {"interrupt.opened", "interrupt.approved", "call.executed"}

    erase_customer("c-1", by=None)

    assert not actions_found("王芳")
    assert actions_found("someone")
