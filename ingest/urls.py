from django.urls import path

from ingest import api
from ingest.otlp.api import LogsView, TracesView

urlpatterns = [
    path("api/v1/calls", api.CallsView.as_view(), name="ingest-calls"),
    path("api/v1/tasks", api.TasksView.as_view(), name="ingest-tasks"),
    path("api/v1/deploys", api.DeploysView.as_view(), name="ingest-deploys"),
    path("api/v1/litellm", api.LiteLlmView.as_view(), name="ingest-litellm"),
    path("v1/traces", TracesView.as_view(), name="ingest-traces"),
    path("v1/logs", LogsView.as_view(), name="ingest-logs"),
]
