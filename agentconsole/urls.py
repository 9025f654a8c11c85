from django.urls import include, path

from agentconsole.api import api
from agentconsole.areas import exposed
from agentconsole.core import refusals

urlpatterns = [
    path("", include("agentconsole.monitoring.urls")),
    path("api/v1/", api.urls),
    *(pattern for patterns in exposed("urlpatterns", "urls") for pattern in patterns),
]

handler400 = refusals.bad_request
handler403 = refusals.forbidden
handler404 = refusals.not_found
handler500 = refusals.server_error
