from django.urls import path

from agentconsole.audit.pages import views

urlpatterns = [
    path("audit", views.log, name="audit"),
    path("audit/<int:seq>", views.entry, name="audit-entry"),
    path("audit/verify", views.verify, name="audit-verify"),
    path("audit/export.csv", views.export, {"kind": "csv"}, name="audit-csv"),
    path("audit/export.jsonl", views.export, {"kind": "jsonl"}, name="audit-jsonl"),
]
