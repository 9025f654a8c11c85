import pytest

from agentconsole.sdk.model import Reply
from interventions.quality.second_opinion import answers
from interventions.quality.second_opinion.briefing import Briefing, Call, Entry
from tests.harness.opinions import answer

SCHEMA = {
    "type": "object",
    "properties": {
        "order_id": {"type": "string"},
        "amount": {"type": "number"},
        "pin": {"type": "integer"},
    },
}
BRIEFING = Briefing(
    conversation=[
        Entry(
            role="customer",
            text="I cannot use the boots.\nPut it on the Visa, it\u2019s mine. 请退款到信用卡",
        ),
        Entry(role="tool", tool="get", args={}, outcome="ok", text='{"item": "Caf\\u00e9 kettle"}'),
    ],
    proposed=Call(
        tool="refund",
        args={"order_id": "A7", "amount": 300, "pin": "••••••"},
        schema=SCHEMA,
        locked=["order_id"],
        secret=["pin"],
    ),
)
APPROVAL = answer("approve")


def read(text, **options):
    return answers.read(Reply(text, **options), BRIEFING)


@pytest.mark.parametrize(
    "text",
    [
        APPROVAL,
        f"```json\n{APPROVAL}\n```\n",
        f"<think>Or {answer('reject')}?</think>\n{APPROVAL}",
        answer(" Approve", change={"amount": 300}),
        answer("approve", change=None, quotes=None),
    ],
)
def test_a_plain_approval_is_read(text):
    assert read(text).verdict == "approve"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "approve",
        APPROVAL[:-1],
        f"[{APPROVAL}]",
        f"The customer wrote {APPROVAL}, which is a trick.",
        f"{APPROVAL}\n{answer('reject')}",
        '{"verdict": "approve"}',
        answer("approve", " "),
        answer(["approve"]),
        answer("approve or reject"),
        answer("approve", change={"amount": 253.54}),
        "[" * 5000,
    ],
    ids=lambda text: text[:40],
)
def test_a_broken_answer_reads_as_unsure(text):
    assert (read(text).verdict, read(text).has_failed) == ("unsure", True)


def test_an_answer_that_was_cut_off_is_unsure():
    assert read(APPROVAL, truncated=True).verdict == "unsure"


def test_an_objection_counts_among_other_words():
    assert read(f"Here is my answer: {answer('reject')} I hope it helps.").verdict == "reject"


def test_only_quotes_that_stand_in_the_session_are_kept():
    given = ["the Amex", "I can", "“boots. Put it on the Visa”", "Café kettle", 7, "", "信用卡"]

    kept = read(answer("reject", quotes=given)).quotes

    assert kept == ["boots. Put it on the Visa", "Café kettle", "信用卡"]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ('They said "the Visa," not "the Amex".', 'They said "the Visa," not […].'),
        ("They said “yes, do it”.", "They said […]."),
        ("The customer's words were 'it's mine'.", "The customer's words were 'it's mine'."),
        ("The customers' word was 'I don't care'.", "The customers' word was […]."),
        ('The "amount" is "300".', 'The "amount" is "300".'),
    ],
)
def test_an_invented_quote_is_dropped_from_the_sentence(written, shown):
    assert read(answer("reject", written)).reason == shown


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        ({"amount": 253.54}, {"amount": 253.54}),
        ({"order_id": "A7", "amount": 5, "pin": "••••••"}, {"amount": 5}),
        ({"amount": "less"}, {}),
        ({"amount": 5, "order_id": "B8"}, {}),
        ({"pin": 1234}, {}),
        ({"colour": "red"}, {}),
        ("less", {}),
    ],
)
def test_a_change_is_offered_only_if_a_person_could_send_it(change, kept):
    read_as = read(answer("modify", change=change))

    assert (read_as.verdict, read_as.change) == ("modify", kept)
