"""Lists, globs and `effect`, and conditions that read only what they name."""

from importlib import import_module

import pytest
from django.apps import apps
from hypothesis import given, settings
from hypothesis import strategies as st

from agentconsole import Agent, tool
from interventions.policy import cases, cautions, changes, evaluation, store
from interventions.policy.cases import Case
from interventions.policy.mistakes import BadRules
from interventions.policy.models import PolicyVersion
from interventions.policy.rules import Rule
from interventions.policy.validation import parse_rules
from interventions.policy.verdicts import Allow, Ask, Deny, Policy
from sessions import registry

# A tool that no agent lists counts as a tool of every agent, so these are defined only once.
RETURNS = [
    tool(name="return_item")(lambda amount: None),
    tool(name="return_label", effect="idempotent")(lambda address: None),
]


@pytest.fixture(autouse=True)
def _shop():
    registry.register(Agent(name="shop-eu", model="openai:none", tools=RETURNS))
    yield
    registry.unregister("shop-eu")


def checked(**keys):
    changes.check(rules := parse_rules([{"name": "mine", "then": "deny", **keys}]))
    return rules


@pytest.mark.parametrize(
    ("keys", "denied"),
    [
        ({"tool": ["rebate", "return_*"]}, ["rebate", "return_item", "return_label"]),
        ({"tool": "return_????"}, ["return_item"]),
        ({"agent": ["shop-*"]}, ["return_item", "return_label"]),
        ({"effect": "write"}, ["rebate", "return_item"]),
        ({"tool": "*", "effect": ["read", " Idempotent"]}, ["find_account", "return_label"]),
        ({"when": "tool == 'rebate' && args.amount > 1"}, ["rebate"]),
        ({"when": "agent == 'rebates' && tool.startsWith('find')"}, ["find_account"]),
    ],
)
def test_one_rule_is_about_many_tools(keys, denied):
    policy = Policy(checked(**keys))
    calls = [
        Case(agent="rebates", tool="find_account", effect="read"),
        Case(agent="rebates", tool="rebate", args={"amount": 5}),
        Case(agent="shop-eu", tool="return_item"),
        Case(agent="shop-eu", tool="return_label", effect="idempotent"),
    ]
    assert [each.tool for each in calls if isinstance(policy.judge(each), Deny)] == denied


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"tool": ["rebate", "retrun_*"]}, "tool: There is no tool that matches 'retrun_*'"),
        ({"tool": ["rebate", "return_itme"]}, "Did you mean 'return_item'?"),
        ({"tool": "rebate, return_item"}, 'Write a list as ["a", "b"].'),
        ({"tool": []}, "tool: Must not be empty."),
        ({"tool": ["rebate", 5]}, "Must be a name in quotes, or a list of them."),
        ({"agent": ["rebates", "shp-*"]}, "no agent that matches 'shp-*'"),
        ({"agent": "rebates", "tool": "return_la*"}, "rebates has no tool that matches"),
        ({"effect": "writes"}, "effect: Must be 'read', 'idempotent' or 'write'."),
        ({"tool": "rebate", "effect": "read"}, "None of the rule's tools has this effect."),
        ({"tool": "re*", "when": "args.amuont > 1"}, "no argument 'amuont'"),
        ({"when": "tool in ['rebate', 'rebaet']"}, "no tool named 'rebaet'. Did you mean"),
        ({"when": "agent == 'shop'"}, "no agent named 'shop'"),
        ({"when": "now.getHours('Europe/berlin') > 1"}, "Write it like 'Europe/Berlin'"),
        ({"when": "timestamp(facts.at, 'Mars') < now"}, "no time zone 'Mars'"),
        ({"when": "now - timestamp(facts.at) < duration('7d')"}, "7 days are '168h'"),
        ({"when": "now > 18"}, "> cannot be applied to (timestamp, int)"),
        ({"tool": "rebate", "when": "records.acount.open"}, "no such record. Did you mean"),
        ({"then": "warn"}, "reason: Say what the reviewer should check."),
    ],
)
def test_a_mistake_is_refused_once_with_its_cause(keys, said):
    with pytest.raises(BadRules) as raised:
        checked(**keys)
    [mistake] = raised.value.mistakes
    assert said in str(mistake)


def test_an_admin_is_told_of_the_tools_that_a_rule_misses(db):
    [unfit] = cautions.about(checked(tool="return_*", when="args.amount > 5"))
    assert "does not fit the arguments of return_label" in unfit.message
    assert cautions.about(checked(tool="return_*", when="has(args.amount)")) == []
    [missed] = cautions.about(checked(agent="shop-eu", effect="write"))
    assert "leaves out return_label" in missed.message


def test_a_name_that_was_saved_before_there_were_globs_still_means_itself(db):
    saved = {"name": "old", "agent": "Shop [EU]", "outside": True, "tool": "*", "then": "allow"}
    PolicyVersion.objects.create(number=1, rules=[saved], saved_by="ada")
    import_module("interventions.policy.migrations.0002_literal_names").escape_names(apps, None)

    def is_allowed(agent, name):
        return store.current().judge(Case(agent=agent, tool=name, outside=True)) == Allow("old")

    assert is_allowed("Shop [EU]", "*")
    assert not is_allowed("Shop [EU]", "wire")
    assert not is_allowed("Shop E", "*")


class Unreadable(list):
    def __iter__(self):
        raise AssertionError("It was converted")


def test_a_value_that_no_rule_reads_is_never_converted():
    args = {"amount": 5, "lines": Unreadable(), "order": {"total": 9, "lines": Unreadable()}}
    case = Case(agent="a", tool="t", args=args, facts={"all": Unreadable()})
    rule = Rule(name="r", when="args.amount < args['order'].total", then="allow")
    assert Policy([rule]).judge(case) == Allow("r")


def test_500_rules_convert_each_value_that_they_read_once(monkeypatch):
    converted, comparable = [], cases.comparable
    monkeypatch.setattr(
        cases, "comparable", lambda value, *at: converted.append(value) or comparable(value, *at)
    )
    args = {"amount": 1, "tags": ["a"], "lines": list(range(10_000))}
    conditions = (f"args.amount > {n} && size(args.tags) > 0" for n in range(1, 501))
    rules = [Rule.model_construct(name=when, when=when, then="deny") for when in conditions]
    assert isinstance(Policy(rules).judge(Case(agent="a", tool="t", args=args)), Ask)
    assert sorted(converted, key=str) == [1, ["a"]]


VALUES = {"args": {"a": {"b": 1, "size": 2}, "c": [1, 2], "d": "args.a"}, "facts": {"args": 2}}
NUMBERS = st.sampled_from(
    [
        *("args.a.b", "args['a'].size", "args.a.size()", "args.size()", "size(args)", ".args.a.b"),
        *("args . a [ 'b' ]", "args.size // c\n ()", "// facts.\nargs.a.b", "args.`a`.b"),
        *("args[args.d == 'args.a' ? 'a' : 'c'].b", "args.a.b / 1", "facts.args", "args.c[1]"),
        *("(has(args.a.x) ? 1 : 2)", "('c' in args ? 1 : 2)", "size(args.filter(k, k != 'a'))"),
        *("size(args.c.filter(args, args > 1))", "size(args.c.map(records, records))"),
    ]
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(NUMBERS, NUMBERS)
def test_a_condition_answers_as_it_would_with_every_value(left, right):
    condition = f"{left} < {right}"
    case = Case(agent="a", tool="t", load_records=pytest.fail, **VALUES)
    assert case.holds(condition) == evaluation.holds(condition, VALUES)
