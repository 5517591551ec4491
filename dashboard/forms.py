from typing import Any

from django import forms
from django.contrib.auth.forms import BaseUserCreationForm

from ingest.models import Project


class OwnerForm(BaseUserCreationForm):
    project = forms.CharField(
        label="First project", max_length=200, initial="My app", help_text="A project holds one product's calls."
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, label_suffix="", **kwargs)
        for name in ("username", "password1", "password2"):
            self.fields[name].help_text = ""
        self.fields["password2"].label = "Password again"
        if Project.objects.exists():
            del self.fields["project"]
