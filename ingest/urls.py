from django.urls import path

from ingest import api

urlpatterns = [
    path("api/v1/calls", api.CallsView.as_view(), name="ingest-calls"),
    path("api/v1/tasks", api.TasksView.as_view(), name="ingest-tasks"),
    path("api/v1/deploys", api.DeploysView.as_view(), name="ingest-deploys"),
]
