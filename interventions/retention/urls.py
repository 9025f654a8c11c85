from django.urls import path

from interventions.retention import pages

urlpatterns = [
    path("retention", pages.overview, name="retention"),
    path("retention/schedule", pages.set_schedule, name="retention-schedule"),
    path("retention/holds", pages.place_hold, name="hold-place"),
    path("retention/holds/<int:hold_id>/release", pages.release_hold, name="hold-release"),
    path("retention/erase", pages.erase, name="erase"),
]
