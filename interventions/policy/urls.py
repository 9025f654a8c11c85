from django.urls import path

from interventions.policy.editor import views
from interventions.policy.proposals import pages as proposals
from interventions.policy.reasons import pages as reasons

urlpatterns = [
    path("policy", views.overview, name="policy"),
    path("policy/rule", views.edit_rule, name="policy-rule"),
    path("policy/rule/remove", views.remove_rule, name="policy-remove"),
    path("policy/rule/reinstate", views.reinstate, name="policy-reinstate"),
    path("policy/file", views.edit_file, name="policy-file"),
    path("policy/policy.toml", views.download, name="policy-download"),
    path("policy/history", views.versions, name="policy-history"),
    path("policy/history/<int:number>/roll-back", views.roll_back, name="policy-roll-back"),
    path("policy/try", views.try_call, name="policy-try"),
    path("policy/proposals", proposals.overview, name="proposals"),
    path("policy/two-people", proposals.switch, name="two-people"),
    path("policy/proposals/<int:number>", proposals.show, name="proposal"),
    path("policy/proposals/<int:number>/decision", proposals.decide, name="proposal-decision"),
    path("policy/reasons", reasons.overview, name="reasons"),
    path("policy/reasons/list", reasons.edit, name="reason-list"),
]
