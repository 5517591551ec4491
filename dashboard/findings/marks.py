"""A person's word that a finding is expected."""

from datetime import datetime

from django import forms

from analysis.models import Finding


class MarkForm(forms.Form):
    note = forms.CharField(required=False, max_length=Finding._meta.get_field("expected_note").max_length)
    undo = forms.BooleanField(required=False)

    def apply(self, finding: Finding, now: datetime) -> None:
        undo = self.cleaned_data["undo"]
        finding.expected_at = None if undo else now
        finding.expected_note = "" if undo else self.cleaned_data["note"]
        # A job may be writing the other fields.
        finding.save(update_fields=["expected_at", "expected_note"])
