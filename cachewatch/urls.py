from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView

from cachewatch.health import healthz

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("api/schema", SpectacularAPIView.as_view(), name="schema"),
    path("", include("ingest.urls")),
    path("", include("dashboard.urls")),
]
