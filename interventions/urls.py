from django.urls import path
from django.views.generic import RedirectView

from interventions.inbox import conversation_pages, queue_page, storm_page, team_page
from interventions.inbox.panel import deciding, handling, lookups, view

_HELD = "inbox/conversations/<uuid:session_id>"
_ONE = "inbox/<uuid:interrupt_id>"

urlpatterns = [
    path(
        "",
        RedirectView.as_view(pattern_name="inbox", http_method_names=["get", "head"]),
        name="home",
    ),
    path("inbox", queue_page.inbox, name="inbox"),
    path("inbox/history", queue_page.history, name="history"),
    path("inbox/availability", queue_page.availability, name="availability"),
    path("inbox/notices", queue_page.failures, name="notices"),
    path("inbox/notices/<int:notice_id>/read", queue_page.dismiss, name="notice-read"),
    path("inbox/grants/<int:grant_id>/revoke", handling.revoke_grant, name="grant-revoke"),
    path("inbox/storms/<int:storm_id>", storm_page.review, name="storm"),
    path("inbox/storms/<int:storm_id>/news", storm_page.news, name="storm-news"),
    path("inbox/conversations", conversation_pages.own, name="conversations"),
    path(f"{_HELD}/read", conversation_pages.mark_read, name="conversation-read"),
    path(f"{_HELD}/holders", conversation_pages.reassign_form, name="conversation-holders"),
    path(f"{_HELD}/reassign", conversation_pages.reassign, name="conversation-reassign"),
    path("inbox/batch", storm_page.decide, name="batch"),
    path(_ONE, view.show, name="request"),
    path(f"{_ONE}/form", deciding.check_form, name="request-form"),
    path(f"{_ONE}/decision", deciding.decide, name="request-decision"),
    path(f"{_ONE}/give-back", deciding.give_back, name="request-give-back"),
    path(f"{_ONE}/refresh", lookups.refresh, name="request-refresh"),
    path(f"{_ONE}/draft", lookups.draft, name="request-draft"),
    path(f"{_ONE}/claim", handling.claim, name="request-claim"),
    path(f"{_ONE}/release", handling.release, name="request-release"),
    path(f"{_ONE}/escalate", handling.escalate, name="request-escalate"),
    path(f"{_ONE}/priority", handling.set_priority, name="request-priority"),
    path(f"{_ONE}/notes", handling.add_note, name="request-note"),
    path("team", team_page.team, name="team"),
    path("team/reassign", team_page.reassign, name="reassign"),
    path("team/member", team_page.change_member, name="team-member"),
    path("team/pause", team_page.pause, name="pause"),
    path("team/resume", team_page.resume, name="resume"),
]
