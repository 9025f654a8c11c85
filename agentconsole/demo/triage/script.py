"""Plays the model's part, so that the demo needs no key."""

from agentconsole.demo.turns import ScriptedTurn
from agentconsole.providers import ModelRequest, call
from agentconsole.providers.scripted import Entry


def respond(request: ModelRequest) -> Entry:
    turn = ScriptedTurn(request)
    for tool in turn.results:
        if turn.failed(tool):
            return "I can't answer that here. Please call the clinic, and a nurse will help."
        return turn.sentence(tool)
    if turn.find(r"^\W*(hi|hello|hey|thanks?( you)?)\W*$"):
        return "I can confirm your dose, or take down a symptom. How can I help?"
    if turn.find(r"\bdose|\d ?mg") and not turn.find("overdose|too many|pain|breath"):
        dose = int(turn.find(r"(\d{1,5}) ?mg") or 20)
        return ["I'll check that against your chart.", call("confirm_dose", dose_mg=dose)]
    advice = "Rest, drink water, and book a visit if it lasts more than three days."
    return call("give_advice", symptom=turn.said[:300], advice=advice)
