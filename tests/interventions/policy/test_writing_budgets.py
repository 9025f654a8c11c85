"""A budget in a file and in the form, and the amount that its `sum` gives."""

import html
import re
from decimal import Decimal

import pytest

from agentconsole.runtime import jsontext
from interventions.policy import changes, store
from interventions.policy.budgets.amounts import amount_of
from interventions.policy.budgets.definition import Budget
from interventions.policy.cases import Case
from interventions.policy.files import read_rules, write_rules
from interventions.policy.mistakes import BadRules
from interventions.policy.rules import Rule
from interventions.policy.validation import parse_rules
from interventions.policy.verdicts import Allow, Ask, Policy

BUDGET = {"sum": "args.amount", "max": 100, "per": "30d", "by": "customer"}
RULE = {"name": "small", "tool": "rebate", "then": "allow", "budget": BUDGET}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"budget": 100}, 'budget: Write it like { sum = "args.amount"'),
        ({"budget": []}, "budget: Must not be empty."),
        ({"budget": {"sum": "args.amount", "max": 5}}, "budget: per: Required."),
        ({"budget": BUDGET | {"units": "€"}}, "units: There is no such key. Did you mean 'unit'?"),
        ({"budget": [BUDGET, BUDGET | {"by": "team"}]}, "In budget 2, by: Must be 'customer', "),
        ({"budget": BUDGET | {"per": 30}}, 'per: Must be text with a unit, like "30d".'),
        ({"budget": BUDGET | {"max": "5,000"}}, "max: Must be a plain number"),
        ({"budget": BUDGET | {"max": True}}, "max: Must be a plain number"),
        ({"budget": BUDGET | {"max": float("inf")}}, "max: Must be a plain number"),
        ({"budget": BUDGET | {"max": -1}}, "max: Must be more than 0"),
        ({"budget": BUDGET | {"sum": "args.amuont"}}, "no argument 'amuont'. Did you mean"),
        ({"budget": BUDGET | {"sum": "amount"}}, "sum: 'amount' is not known."),
        ({"budget": BUDGET | {"sum": "args.amount < 5"}}, "sum: Must give a number"),
        ({"budget": BUDGET | {"sum": "records.account.total"}}, "A record can be stale"),
        ({"then": "ask"}, "budget: Has no effect with then = ask. It goes with allow."),
        ({"tool": None, "effect": "read"}, "Only calls that make a change count"),
        ({"limit": "$500 per 30d"}, "A limit counts calls. To cap an amount, give the rule a"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(keys, said):
    with pytest.raises(BadRules) as raised:
        changes.check(parse_rules([RULE | keys]))
    [mistake] = raised.value.mistakes
    assert said in str(mistake)


def test_a_file_keeps_a_budget_however_it_is_written():
    rules = read_rules("""
        [[rule]]
        name = "small"
        then = "allow"
        [[rule.budget]]
        sum = "args.amount"
        max = "$5,000.10"
        per = "30 days"
        [[rule.budget]]
        sum = "1"
        max = "12345678901234.000000001"
        per = "Day"
        by = "All"
        unit = ""
    """)
    assert rules[0].written()["budget"] == [
        BUDGET | {"max": 5000.1},
        {"sum": "1", "max": "12345678901234.000000001", "per": "24h", "by": "all", "unit": ""},
    ]
    assert read_rules(write_rules(rules)) == rules


@pytest.mark.parametrize(
    ("source", "amount"),
    [
        ("args.long", "12345678901.123456789"),
        ("args.text", "50.000000001"),
        ("args.huge", "100000000000001"),
        ("args.cents / 100", "19.99"),
        ("args.lines.map(line, line.price * line.quantity)", "60.07"),
        ("1000.10 - 1000", "0.1"),
        ('tool == "refund" ? args.missing : facts.price', "7.5"),
        ("1", "1"),
    ],
)
def test_an_amount_is_exact(source, amount):
    args = jsontext.loads_exactly("""{
        "long": 12345678901.123456789, "text": "50.00000000000000000001", "huge": 1e300,
        "cents": 1999, "lines": [{"price": 19.99, "quantity": 3}, {"price": "0.10", "quantity": 1}]
    }""")
    case = Case(agent="a", tool="t", args=args, facts={"price": "7.50"})
    budget = Budget.model_validate(BUDGET | {"sum": source})
    assert amount_of(budget, case) == Decimal(amount)


def test_stale_facts_give_no_amount_to_allow_by():
    policy = Policy([Rule.read(RULE | {"budget": BUDGET | {"sum": "facts.total"}})])
    call = {"agent": "a", "tool": "rebate", "facts": {"total": 5}}
    assert policy.judge(Case(**call)) == Allow("small")
    assert isinstance(policy.judge(Case(**call, facts_stale=True)), Ask)


def test_the_form_saves_its_filled_rows_and_keeps_them_after_a_mistake(console, client):
    client.force_login(console.person("admin").user)
    form = {"replacing": "", "name": "small", "tool": "rebate", "then": "allow"}
    form |= {"budget-sum": ["args.amount", "", "1"], "budget-unit": ["$", "$", "calls"]}
    form |= {"budget-per": ["30d", "", "day"], "budget-by": ["customer", "customer", "all"]}
    refused = client.post("/policy/rule", form | {"budget-max": ["100", "", "many"]})
    assert "“At most” in budget 2: Must be a plain number" in refused.text
    assert 'value="many"' in refused.text
    client.post("/policy/rule", form | {"budget-max": [" 100 ", "", "3"]})
    calls = {"sum": "1", "max": 3, "per": "24h", "by": "all", "unit": "calls"}
    assert store.current().rules[0].written()["budget"] == [BUDGET, calls]
    assert "At most $100 in 30 days for each customer" in client.get("/policy").text


@pytest.mark.parametrize(
    ("key", "typed", "said"),
    [
        ("per", "a month", "“Within”: 'a month' is not a length of time"),
        ("max", "many", "“At most”: Must be a plain number"),
        ("unit", "x" * 21, "“Unit”: "),
        ("sum", "args.amout", "Did you mean 'amount'?"),
    ],
)
def test_the_form_marks_the_box_that_holds_the_mistake(console, client, key, typed, said):
    client.force_login(console.person("admin").user)
    row = {"sum": "args.amount", "unit": "$", "max": "100", "per": "30d", "by": "all", key: typed}
    form = {"replacing": "", "name": "small", "tool": "rebate", "then": "allow"}
    page = client.post("/policy/rule", form | {f"budget-{k}": v for k, v in row.items()}).text
    assert re.findall(r'name="budget-(\w+)"[^>]*aria-invalid', page) == [key]
    assert said in html.unescape(page)
