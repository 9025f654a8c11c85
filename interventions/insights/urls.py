from django.urls import path

from interventions.insights.pages import figures, predictions, quality, rehearsals

urlpatterns = [
    path("insights", figures.insights, name="insights"),
    path("insights/cases", figures.list_cases, name="insights-cases"),
    path("insights/turns", figures.list_turns, name="insights-turns"),
    path("insights/quality", quality.quality, name="insights-quality"),
    path("insights/draws", quality.list_draws, name="insights-draws"),
    path("insights/opinions", quality.list_opinions, name="insights-opinions"),
    path("insights/person", quality.one_person, name="insights-person"),
    path("your-figures", quality.one_person, name="your-figures"),
    path("insights/adopt", figures.adopt, name="insights-adopt"),
    path("policy/trial", figures.try_draft, name="policy-trial"),
    path("policy/proposals/<int:number>/trial", figures.try_proposal, name="proposal-trial"),
    path("rehearsals/<uuid:interrupt_id>", rehearsals.rehearsals, name="rehearsals"),
    path("team/likely", predictions.with_score, name="likely"),
    path("team/likely/card", predictions.likely_next, name="likely-next"),
    path("team/likely/<uuid:session_id>", predictions.reserve, name="reserve"),
]
