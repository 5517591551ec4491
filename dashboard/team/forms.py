"""Forms for a project's settings."""

from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms

from analysis import projects
from dashboard.models import Role
from ingest.limits import MAX_LABEL
from ingest.models import Key, Project

_LONGEST_RETENTION = 3650


@cache
def _zones() -> list[tuple[str, str]]:
    # These two are files of the machine, and name no place.
    names = available_timezones() - {"localtime", "Factory", "UTC"}
    return [(name, name.replace("_", " ")) for name in ("UTC", *sorted(names))]


class ProjectNameField(forms.CharField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=MAX_LABEL, **options)

    def validate(self, value: str) -> None:
        super().validate(value)
        if not value.isprintable():
            raise forms.ValidationError("Use printable characters only.")


class ProjectForm(forms.ModelForm):
    name = ProjectNameField(error_messages={"unique": "That name is taken."})
    time_zone = forms.ChoiceField(choices=_zones, help_text="Days, weeks and reports follow it.")

    class Meta:
        model = Project
        fields = ("name", "time_zone")


class RetentionForm(forms.Form):
    days = forms.IntegerField(
        label="Days to keep",
        required=False,
        min_value=projects.SHORTEST_RETENTION,
        max_value=_LONGEST_RETENTION,
        widget=forms.NumberInput({"placeholder": "Keep everything"}),
        help_text=f"At least {projects.SHORTEST_RETENTION}. Leave it empty to keep everything.",
    )
    confirmed = forms.BooleanField(required=False, widget=forms.HiddenInput)

    def needs_confirming(self, project: Project) -> bool:
        days, before = self.cleaned_data["days"], project.retention_days
        return days is not None and (before is None or days < before) and not self.cleaned_data["confirmed"]


class DeletionForm(forms.Form):
    name = forms.CharField(label="Type the project's name to confirm", widget=forms.TextInput({"autocomplete": "off"}))

    def __init__(self, project: Project, data: Any = None) -> None:
        super().__init__(data)
        self.project = project

    def clean_name(self) -> None:
        if self.cleaned_data["name"].split() != self.project.name.split():
            raise forms.ValidationError(f"That is not “{self.project.name}”. Nothing was deleted.")


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices, initial=Role.MEMBER)


class InvitationForm(RoleForm):
    email = forms.EmailField(label="Email address (optional)", max_length=254, required=False)
    field_order = ["email", "role"]


class KeyForm(forms.Form):
    scope = forms.ChoiceField(choices=Key.Scope.choices)
