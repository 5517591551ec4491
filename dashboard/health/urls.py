from django.urls import path

from dashboard.health import views

urlpatterns = [
    path("p/<slug:slug>/health", views.health, name="data-health"),
    path("p/<slug:slug>/health/purge", views.purge, name="purge"),
]
