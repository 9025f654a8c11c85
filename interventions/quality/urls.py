from django.urls import path

from interventions.quality.spot_checks import pages

_ONE = "spot-checks/<uuid:check_id>"

urlpatterns = [
    path("spot-checks", pages.overview, name="spot-checks"),
    path("spot-checks/shares", pages.set_shares, name="spot-check-shares"),
    path("spot-checks/flag/<uuid:session_id>/<str:call_id>", pages.flag, name="spot-check-flag"),
    path(_ONE, pages.show, name="spot-check"),
    path(f"{_ONE}/viewing", pages.viewing, name="spot-check-viewing"),
    path(f"{_ONE}/verdict", pages.give_verdict, name="spot-check-verdict"),
    path(f"{_ONE}/reopen", pages.reopen, name="spot-check-reopen"),
]
