from django.urls import include, path

from agentconsole.demo import pages
from agentconsole.urls import handler400, handler403, handler404, handler500

__all__ = ["handler400", "handler403", "handler404", "handler500", "urlpatterns"]

urlpatterns = [
    path("demo/sign-in/<str:ticket>", pages.sign_in, name="demo-sign-in"),
    path("demo/customers/<slug:customer_id>", pages.customer_record, name="demo-customer"),
    path("demo/", include("agentconsole.demo.chat.urls")),
    path("", include("agentconsole.urls")),
]
