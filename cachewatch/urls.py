from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView

from cachewatch.monitoring.views import Metrics, healthz

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("metrics", Metrics.as_view(), name="api-metrics"),
    path("api/schema", SpectacularAPIView.as_view(), name="schema"),
    path("", include("ingest.urls")),
    path("", include("dashboard.urls")),
]
