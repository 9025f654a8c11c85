from django.urls import include, path

from agentconsole.api import api
from agentconsole.core.http import refusals

urlpatterns = [
    path("api/v1/", api.urls),
    path("", include("agentconsole.monitoring.urls")),
    path("", include("agentconsole.accounts.urls")),
    path("", include("agentconsole.audit.urls")),
    path("", include("sessions.urls")),
    path("", include("interventions.urls")),
    path("", include("interventions.policy.urls")),
    path("", include("interventions.quality.urls")),
    path("", include("interventions.insights.urls")),
    path("", include("interventions.webhooks.urls")),
    path("", include("interventions.retention.urls")),
]

handler400 = refusals.bad_request
handler403 = refusals.forbidden
handler404 = refusals.not_found
handler500 = refusals.server_error
