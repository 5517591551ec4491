from django.urls import path

from dashboard.alerts import views

urlpatterns = [
    path("p/<slug:slug>/alerts", views.alerts, name="alerts"),
    path("p/<slug:slug>/alerts/<int:pk>", views.edit, name="destination"),
    path("p/<slug:slug>/alerts/<int:pk>/test", views.send_test, name="destination-test"),
    path("p/<slug:slug>/alerts/<int:pk>/remove", views.remove, name="destination-remove"),
]
