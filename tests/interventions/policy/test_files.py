import codecs
import tomllib
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentconsole import Agent, tool, workflow
from interventions.policy import changes
from interventions.policy.cases import Case
from interventions.policy.files import read_rules, write_rules
from interventions.policy.mistakes import BadRules
from interventions.policy.rules import Rule
from interventions.policy.validation import parse_rules
from interventions.policy.verdicts import Policy

FILE = '''# Rebates
[[rule]]
name = "small"
tool = "rebate"
when = """
args.amount <= 50
  && args.method == "card"
"""
then = "allow"
limit = "3 per 24h"

[[rule]]
name = "große"
tool = "rebate"
when = "args.amount > 1000"
then = "ask"
approvals = 2
approver = "args.amount <= person.cap"
deadline = "15m"
'''
QUICK = settings(max_examples=200, deadline=None, derandomize=True, database=None)


def refusal(text):
    with pytest.raises(BadRules) as raised:
        changes.check(read_rules(text))
    return raised.value.detail


def checked(**keys):
    changes.check(parse_rules([{"name": "mine", "then": "ask", **keys}]))


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + FILE.replace("\n", "\r\n").encode(),
        FILE.replace("\n", "\r\n").encode("utf-16"),
        FILE.encode("utf-16-be"),
        FILE.encode("utf-32"),
        codecs.BOM_UTF8 * 2 + FILE.replace("\n", "\r\r\n").encode() + b"\x1a",
        FILE.replace("\n", "\r").encode(),
        FILE.replace('"ask"', '" Ask"').replace("= 2", '= "2"').rstrip(),
        "```toml\n" + FILE.replace("then = ", "\u00a0then =\u00a0") + "```\n",
    ],
    ids=["notepad", "powershell", "big-endian", "wide", "twice", "old-mac", "loose", "pasted"],
)
def test_a_file_reads_the_same_however_it_was_saved(saved):
    assert read_rules(saved) == read_rules(FILE)


@pytest.mark.parametrize(
    ("written", "seconds"),
    {
        "90s": 90,
        "15 min": 900,
        "1h30m": 5400,
        "1.5 Hours": 5400,
        "1 hour and 30 minutes": 5400,
        "15\u00a0min": 900,
        "2d": 172800,
    }.items(),
)
def test_durations_are_read_as_people_write_them(written, seconds):
    rule = Rule.read({"name": "a", "then": "ask", "deadline": written})
    assert rule.deadline == Rule.read(rule.written()).deadline == seconds


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"aprovals": 2}, "aprovals: There is no such key. Did you mean 'approvals'?"),
        ({"agent": "rebate"}, "agent: There is no agent named 'rebate'. Did you mean 'rebates'?"),
        ({"agent": "rebates", "tool": "rebaet"}, "no tool named 'rebaet'. Did you mean 'rebate'?"),
        ({"tool": "rebate", "when": "args.amuont > 1"}, "'amuont'. Did you mean 'amount'?"),
        ({"tool": "rebate", "when": "args['amuont'] > 1"}, "no argument 'amuont'"),
        ({"tool": "rebate", "when": "has(args.amuont)"}, "no argument 'amuont'"),
        ({"tool": "rebate", "approver": "args.amount.cents < 1"}, "no argument 'amount.cents'"),
        ({"tool": "rebate", "when": "args.method in ['card', 'vaucher']"}, "mean 'voucher'?"),
        ({"tool": "rebate", "when": "args.amount == '50'"}, "amount is a number"),
        ({"tool": "rebate", "when": "args.account == 7"}, "account is text"),
        ({"when": "args.amount > 1"}, "Name the rule's tool, or test with has() first."),
        ({"when": "arg.amount > 1"}, "when: 'arg' is not known"),
        ({"when": "person.cap > 1"}, "when: 'person' is not known"),
        ({"when": "customer.nmae == 'x'"}, "Did you mean 'name'?"),
        ({"when": "facts.a = 1"}, "Compare with =="),
        ({"when": "facts.a > 1 and facts.b > 1"}, "Write && for and"),
        ({"when": "facts.a > 1,000"}, "no currency sign or separator"),
        ({"when": "1 + 1"}, "Must be true or false"),
        ({"when": "[1]" + ".map(x, x + x)" * 9 + " == []"}, "Uses map() more than"),
        ({"when": " "}, "when: Must not be empty."),
        ({"then": "approve"}, "then: Must be 'allow', 'ask', 'hand_over', 'deny' or 'warn'."),
        ({"deadline": 15}, "deadline: Must be text with a unit"),
        ({"deadline": "1,500s"}, "is not a length of time"),
        ({"deadline": "500ms"}, "is not a length of time"),
        ({"on_timeout": "allow"}, "deadline: Say when"),
        ({"limit": "3 per day"}, "limit: Has no effect with then = ask. It goes with allow."),
        ({"then": "allow", "limit": "3"}, "is not a rate"),
        ({"then": "allow", "question": "dose"}, "answer: A rule that allows a question must"),
        ({"tool": "rebate", "question": "dose"}, "not both"),
        ({"outside": True}, "agent: Name the outside agent."),
    ],
)
def test_a_mistake_is_refused_with_its_rule_and_its_cause(keys, said):
    with pytest.raises(BadRules) as raised:
        checked(**keys)
    assert raised.value.detail.startswith("Rule 1 ('mine'), ")
    assert said in raised.value.detail


def test_a_rule_for_an_outside_agent_is_accepted_once_marked_as_such():
    keys = {"agent": "elsewhere", "tool": "wire", "when": "args.sum > 1"}
    with pytest.raises(BadRules, match="outside = true"):
        checked(**keys)
    checked(**keys, outside=True)


def test_the_tools_of_workflows_and_toolsets_are_known_too(console):
    @tool
    def archive(folder: str) -> None: ...

    def offered(ctx):
        return [tool(name="made_late")(lambda path: None)]

    console.add(workflow(name="filing")(lambda ctx, message: ctx.call(archive, folder=message)))
    console.add(Agent(name="dynamic", model="openai:none", tools=[offered]))
    checked(agent="filing", tool="archive", when="args.folder == 'old'")
    checked(agent="dynamic", tool="made_late", when="args.path == '/'")
    with pytest.raises(BadRules, match="Did you mean 'made_late'"):
        checked(agent="dynamic", tool="made_lat")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (FILE.replace('"15m"', "15m"), "Line 19, in rule 'große': Put the value in quotes."),
        (FILE.replace('"ask"', "“ask”"), "Use straight quotes"),
        (FILE.replace("\n\n[[rule]]", "\n"), "Is a [[rule]] line missing?"),
        (FILE.replace("[[rule]]", "[[rules]]"), "'rules' is outside any rule"),
        (FILE.replace("große", "small"), "Rule 2 ('small'), name: Another rule has this name."),
        (FILE.encode("cp1252"), "Line 13 is not UTF-8."),
        ("", "To remove every rule, write: rule = []"),
        ("rule = " + "[" * 5000, "nested too deeply"),
        # These two would take minutes if the time grew with the square of the size.
        ("a." * 450_000 + "a = 1", "nested too deeply"),
        (FILE + " \n" * 200_000 + "limit = x", "Line 200020, in rule 'große': Put the value"),
    ],
    ids=range(10),
)
def test_a_broken_file_is_refused_with_the_place_and_the_fix(text, said):
    assert said in refusal(text)


TEXTS = st.lists(st.sampled_from("a1 .=#'\"\\\n\r\t\0\x1b\x7f\x85é中\u2028\ud800😀")).map("".join)
ANSWERS = st.recursive(
    st.booleans() | st.integers() | st.floats() | TEXTS | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=5,
)


@QUICK
@given(name=TEXTS, answer=ANSWERS)
def test_whatever_is_accepted_comes_back_from_its_dump(name, answer):
    try:
        rules = parse_rules([{"name": name, "question": "q", "then": "allow", "answer": answer}])
    except BadRules:
        return
    assert read_rules(dump := write_rules(rules).encode()) == rules
    assert len(tomllib.loads(dump.decode())["rule"]) == 1  # other programs may read only TOML 1.0


def test_a_dump_has_a_line_for_each_key_and_no_needless_backslash():
    dump = """\
[[rule]]
name = "dose"
question = "dose"
when = 'facts.risk == "low"'
then = "allow"
answer = {mg = 5, steps = [{at = "noon"}]}

[[rule]]
name = "rest"
then = "ask"
"""
    assert (write_rules(read_rules(dump)), write_rules([])) == (dump, "rule = []\n")


@QUICK
@given(st.sampled_from([*Rule.model_fields]), ANSWERS)
def test_any_value_of_any_key_is_accepted_or_refused_clearly(key, value):
    with suppress(BadRules):
        checked(**{key: value})


SCRAPS = ["[[rule]]", '"', "'", "=", "\n", "\\", "(", ".", "[", "&&", "args", "9" * 30, "\0", "{}"]
EDITS = st.tuples(
    st.integers(0, len(FILE)),
    st.integers(0, 8),
    st.sampled_from(SCRAPS).map(str.encode) | st.binary(max_size=3),
)


@QUICK
@given(st.lists(EDITS, min_size=1, max_size=3))
def test_a_mangled_file_is_refused_or_gives_rules_that_judge_and_dump(edits):
    content = FILE.encode()
    for start, length, scrap in edits:
        content = content[:start] + scrap + content[start + length :]
    try:
        changes.check(rules := read_rules(content))
    except BadRules as bad:
        bad.detail.encode()
        return
    Policy(rules).judge(Case(agent="rebates", tool="rebate", args={"amount": 5}))
    assert read_rules(write_rules(rules)) == rules
