from django.urls import path
from django.views.generic import RedirectView

from interventions.pages import deciding, handling, inbox, panel, storms, team

_ONE = "inbox/<uuid:interrupt_id>"

urlpatterns = [
    path(
        "",
        RedirectView.as_view(pattern_name="inbox", http_method_names=["get", "head"]),
        name="home",
    ),
    path("inbox", inbox.inbox, name="inbox"),
    path("inbox/history", inbox.history, name="history"),
    path("inbox/availability", inbox.availability, name="availability"),
    path("inbox/notices", inbox.failures, name="notices"),
    path("inbox/notices/<int:notice_id>/read", inbox.dismiss, name="notice-read"),
    path("inbox/grants/<int:grant_id>/revoke", handling.revoke_grant, name="grant-revoke"),
    path("inbox/storms/<int:storm_id>", storms.review, name="storm"),
    path("inbox/storms/<int:storm_id>/news", storms.news, name="storm-news"),
    path("inbox/batch", storms.decide, name="batch"),
    path(_ONE, panel.show, name="request"),
    path(f"{_ONE}/form", deciding.check_form, name="request-form"),
    path(f"{_ONE}/decision", deciding.decide, name="request-decision"),
    path(f"{_ONE}/claim", handling.claim, name="request-claim"),
    path(f"{_ONE}/release", handling.release, name="request-release"),
    path(f"{_ONE}/escalate", handling.escalate, name="request-escalate"),
    path(f"{_ONE}/priority", handling.set_priority, name="request-priority"),
    path(f"{_ONE}/notes", handling.add_note, name="request-note"),
    path("team", team.team, name="team"),
    path("team/reassign", team.reassign, name="reassign"),
    path("team/member", team.change_member, name="team-member"),
    path("team/pause", team.pause, name="pause"),
    path("team/resume", team.resume, name="resume"),
]
