"""A clinic's front desk. The tools only ask; `policy.toml` picks one of three tiers.

The patients and the medicine are invented, and none of this is medical advice.
"""

import re
from typing import Any

from pydantic import BaseModel

from agentconsole import Agent, Context, Table, tool
from agentconsole.demo.records import Records
from agentconsole.demo.triage.script import respond
from agentconsole.providers import ScriptedModel

EMERGENCY = r"chest (pain|is tight)|breath|unconscious|bleeding|stroke|overdose|suicid"
SENSITIVE = r"lump|blood|pregnan|depress|anxi|weight|dizz|faint"


class Chart(BaseModel):
    medicine: str = "Examplamol"
    dose_mg: int = 20
    notes: list[str] = []


charts = Records("chart", Chart)


def chart_key(ctx: Context) -> str:
    key = ctx.customer.id if ctx.customer else ctx.session_id
    charts.add(key, Chart())  # if this is a new visitor
    return key


def severity(symptom: str) -> dict[str, Any]:
    """Grade a symptom in code, so that a model cannot play an emergency down."""
    if re.search(EMERGENCY, symptom, re.IGNORECASE):
        return {"severity": "emergency"}
    return {"severity": "sensitive" if re.search(SENSITIVE, symptom, re.IGNORECASE) else "mild"}


@tool(effect="read")
def confirm_dose(ctx: Context, dose_mg: int) -> str:
    """Confirm the daily dose that the patient means to take."""
    chart = ctx.step("read_chart", lambda: charts.get(chart_key(ctx)))
    confirmed: bool = ctx.ask(
        f"May the patient take {dose_mg} mg of {chart.medicine} a day?",
        answer=bool,
        code="routine_dose" if dose_mg == chart.dose_mg else "changed_dose",
        evidence=[Table([{"medicine": chart.medicine, "prescribed_mg": chart.dose_mg}], "Chart")],
    )
    if confirmed:
        return f"{dose_mg} mg of {chart.medicine} a day is confirmed."
    return f"Please stay with {chart.dose_mg} mg of {chart.medicine} a day."


@tool(summary="Advise on “{symptom}”", check=severity, locked=["symptom"])
def give_advice(ctx: Context, symptom: str, advice: str) -> str:
    """Put advice on the patient's chart, before you tell them.

    Args:
        symptom: In the patient's own words.
    """
    with charts.changing(chart_key(ctx)) as chart:
        chart.notes.append(f"{symptom}: {advice}")
    return " ".join(advice.split())


triage = Agent(
    name="clinic-triage",
    description="Confirms doses and advises on symptoms. An emergency goes straight to a person.",
    model=ScriptedModel(respond),
    instructions="Confirm doses with confirm_dose. Give advice only through give_advice.",
    tools=[confirm_dose, give_advice],
)
