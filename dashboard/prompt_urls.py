from django.urls import path

from dashboard.views import prompts

urlpatterns = [
    path("p/<slug:slug>/prompts", prompts.prompts, name="prompts"),
    # The name is a parameter, since a path cannot hold every name.
    path("p/<slug:slug>/prompt", prompts.prompt, name="prompt"),
    path("p/<slug:slug>/tasks", prompts.tasks, name="tasks"),
]
