from django.urls import include, path

from dashboard.api import views as api
from dashboard.views import (
    accounts,
    advice,
    compare,
    connect,
    conversation,
    deploys,
    findings,
    home,
    overview,
    prices,
    prompts,
)

urlpatterns = [
    path("", home.home, name="home"),
    path("sign-in", accounts.SignIn.as_view(), name="sign-in"),
    path("sign-out", accounts.SignOut.as_view(), name="sign-out"),
    path("setup/<str:token>", accounts.setup, name="setup"),
    path("demo/<str:token>", accounts.demo, name="demo"),
    path("p/<slug:slug>/", overview.overview, name="overview"),
    path("p/<slug:slug>/advice", advice.advice, name="advice"),
    path("p/<slug:slug>/advice/summary", advice.summary, name="advice-summary"),
    path("p/<slug:slug>/connect", connect.connect, name="connect"),
    path("p/<slug:slug>/deploys", deploys.deploys, name="deploys"),
    path("p/<slug:slug>/deploy", deploys.deploy, name="deploy"),
    path("p/<slug:slug>/compare", compare.compare, name="compare"),
    path("p/<slug:slug>/findings", findings.index, name="findings"),
    path("p/<slug:slug>/findings/<slug:key>", findings.finding, name="finding"),
    path("p/<slug:slug>/findings/<slug:key>/expected", findings.expected, name="finding-expected"),
    # The id is a parameter, since a path cannot hold every id: ".." is one.
    path("p/<slug:slug>/conversation", conversation.conversation, name="conversation"),
    path("p/<slug:slug>/prompts", prompts.prompts, name="prompts"),
    # The name is a parameter, since a path cannot hold every name.
    path("p/<slug:slug>/prompt", prompts.prompt, name="prompt"),
    path("p/<slug:slug>/tasks", prompts.tasks, name="tasks"),
    path("p/<slug:slug>/prices", prices.prices, name="prices"),
    path("p/<slug:slug>/prices/<int:pk>/remove", prices.remove, name="price-rule-remove"),
    path("p/<slug:slug>/pulse", overview.pulse, name="pulse"),
    path("api/v1/summary", api.Summary.as_view(), name="api-summary"),
    path("api/v1/series", api.Series.as_view(), name="api-series"),
    path("api/v1/findings", api.Findings.as_view(), name="api-findings"),
    path("api/v1/advice", api.Advice.as_view(), name="api-advice"),
    path("api/v1/deploys/<path:name>/verdict", api.Verdict.as_view(), name="api-verdict"),
    path("", include("dashboard.health.urls")),
    path("", include("dashboard.alerts.urls")),
    path("", include("dashboard.reports.urls")),
    path("", include("dashboard.team.urls")),
]
