from django.urls import path

from dashboard.views import conversation, findings

urlpatterns = [
    path("p/<slug:slug>/findings", findings.index, name="findings"),
    path("p/<slug:slug>/findings/<slug:key>", findings.finding, name="finding"),
    path("p/<slug:slug>/findings/<slug:key>/expected", findings.expected, name="finding-expected"),
    # The id is a parameter, since a path cannot hold every id: ".." is one.
    path("p/<slug:slug>/conversation", conversation.conversation, name="conversation"),
]
