from django.urls import path

from interventions.webhooks import pages

_ONE = "webhooks/<int:webhook_id>"

urlpatterns = [
    path("webhooks", pages.overview, name="webhooks"),
    path("webhooks/new", pages.add, name="webhook-add"),
    path(_ONE, pages.deliveries, name="webhook"),
    path(f"{_ONE}/settings", pages.edit, name="webhook-settings"),
    path(f"{_ONE}/switch", pages.switch, name="webhook-switch"),
    path(f"{_ONE}/secret", pages.rotate_secret, name="webhook-secret"),
    path(f"{_ONE}/remove", pages.remove, name="webhook-remove"),
    path(f"{_ONE}/test", pages.send_test, name="webhook-test"),
    path(f"{_ONE}/again", pages.send_failed_again, name="webhook-failed-again"),
    path(f"{_ONE}/again/<uuid:delivery_id>", pages.send_again, name="webhook-again"),
]
