"""The samples in the policy's reference page."""

from datetime import UTC, datetime

from agentconsole import Customer
from interventions.policy import changes
from interventions.policy.cases import Case
from interventions.policy.files import read_rules
from interventions.policy.rules import Rule
from interventions.policy.verdicts import Allow, Policy
from tests.agents.rebates import rebate
from tests.harness.manual import read_page, samples

PAGE = read_page("policy")
CALL = Case(
    agent="rebates",
    tool="rebate",
    args=rebate.arguments.settle({"amount": 20, "lines": [{"sku": "a", "price": 5}]}),
    schema=rebate.arguments.schema,
    facts={"age_days": 31, "order_total": 40, "booked_at": "2030-01-30 18:00"},
    at=datetime(2030, 1, 31, 12, tzinfo=UTC),
    metadata={"tier": "gold"},
    customer=Customer("7", "Shop Ltd"),
)


def test_the_sample_policy_is_valid_and_allows_a_small_rebate():
    changes.check(rules := read_rules(samples("policy", "toml")[0]))
    assert Policy(rules).judge(CALL) == Allow("small-rebates")


def test_every_sample_rule_can_be_read():
    assert all(map(read_rules, samples("policy", "toml")))


def test_each_sample_condition_holds_for_a_call():
    for condition in "".join(samples("policy", "cel")).splitlines():
        rule = Rule(name="sample", tool="rebate", when=condition, then="allow")
        changes.check([rule])
        assert Policy([rule]).judge(CALL) == Allow("sample")


def test_every_key_is_described():
    assert [key for key in Rule.model_fields if f"\n| `{key}` |" not in PAGE] == []
