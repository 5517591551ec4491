from django.urls import path

from dashboard.views import accounts, home

urlpatterns = [
    path("", home.home, name="home"),
    path("sign-in", accounts.SignIn.as_view(), name="sign-in"),
    path("sign-out", accounts.SignOut.as_view(), name="sign-out"),
    path("setup/<str:token>", accounts.setup, name="setup"),
    path("demo/<str:token>", accounts.demo, name="demo"),
]
