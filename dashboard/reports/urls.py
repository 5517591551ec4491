from django.urls import path

from dashboard.reports import views

urlpatterns = [
    path("p/<slug:slug>/reports", views.reports, name="reports"),
    path("p/<slug:slug>/reports/email", views.letter, name="report-email"),
    path("p/<slug:slug>/reports/test", views.send_test, name="report-test"),
    path("p/<slug:slug>/reports/recipients/<int:pk>/remove", views.remove, name="recipient-remove"),
    path("unsubscribe/<str:token>", views.unsubscribe, name="unsubscribe"),
]
