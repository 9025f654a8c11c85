"""A workflow scores an application, and asks a reviewer when the score alone cannot decide.

After each pause it runs again from the top, so all that it reads or changes is in a step or a call.
"""

import re
from typing import Literal

from pydantic import BaseModel, Field

from agentconsole import Context, File, Rejected, Table, tool, workflow
from agentconsole.demo.records import Records

Verdict = Literal["approve", "decline", "more_documents"]


class Application(BaseModel):
    requested_limit: int
    monthly_debts: int
    late_payments: int
    income_document: str
    linked_risky_account: bool = False
    granted_limit: int | None = None


class Review(BaseModel):
    decision: Verdict
    limit: int = Field(gt=0, le=50_000, description="In dollars. Change it to grant another.")


applications = Records("application", Application)

EXAMPLE = Application(
    requested_limit=8_000, monthly_debts=1_100, late_payments=2, income_document="Net pay: $4,200"
)
DOUBTS = {
    "unreadable_income": "the income document cannot be read",
    "linked_risky_account": "a linked account is marked as risky",
    "borderline_score": "the score is between 650 and 700",
}


def read_income(document: str) -> int | None:
    found = re.search(r"net pay:?\s*\$?([1-9][\d,]{2,8})", document, re.IGNORECASE)
    return int(found[1].replace(",", "")) if found else None


def score(application: Application, income: int) -> int:
    burden = application.monthly_debts / income
    return max(300, round(820 - 300 * burden - 30 * application.late_payments))


def doubt_about(application: Application, points: int | None) -> str | None:
    if points is None:
        return "unreadable_income"
    if application.linked_risky_account:
        return "linked_risky_account"
    return "borderline_score" if 650 <= points <= 700 else None


def load(key: str) -> Application:
    applications.add(key, EXAMPLE)  # if this is a new visitor
    return applications.get(key)


@tool(summary="Open a credit line of ${limit:,}", locked=["application"])
def open_credit_line(application: str, limit: int) -> str:
    """Grant the credit."""
    with applications.changing(application) as record:
        record.granted_limit = limit
    return f"Your application is approved, with a limit of ${limit:,}."


@workflow(name="credit-review")
def credit_review(ctx: Context, message: str) -> str:
    """Scores a credit application, and asks a reviewer about a doubtful one."""
    key = ctx.customer.id if ctx.customer else ctx.session_id
    application = ctx.step("load_application", lambda: load(key), effect="read")
    try:
        review = assess(ctx, application, application.income_document)
        while review.decision == "more_documents":
            review = assess(ctx, application, str(ctx.receive("income_document")))
        if review.decision == "approve":
            return str(ctx.call(open_credit_line, application=key, limit=review.limit))
    except Rejected:
        pass
    return "We are sorry: we cannot offer you credit at this time."


def assess(ctx: Context, application: Application, document: str) -> Review:
    income = ctx.step("read_income", lambda: read_income(document), effect="read")
    points = ctx.step("score", lambda: income and score(application, income), effect="read")
    verdict: Verdict = "approve" if points and points >= 650 else "decline"
    proposal = Review(decision=verdict, limit=application.requested_limit)
    if not (doubt := doubt_about(application, points)):
        return proposal
    figures = application.model_dump(exclude={"income_document", "granted_limit"})
    evidence = Table([{"score": points, "income": income, **figures}], "Application")
    return ctx.ask(
        f"Credit of ${application.requested_limit:,}: {DOUBTS[doubt]}",
        answer=Review,
        code=doubt,
        default=proposal,
        evidence=[evidence, File("income-document.txt", document.encode())],
    )
