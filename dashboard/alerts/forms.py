import re
from decimal import Decimal
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.core.validators import validate_email

from dashboard.alerts import addresses, chat
from dashboard.alerts.models import Destination
from dashboard.mail import Failure
from ingest.records import LABELS

MOST_DESTINATIONS = 50
_Kind = Destination.Kind
_ADDRESS_HELP = {
    _Kind.EMAIL: ("Email address", "It needs no account here."),
    _Kind.CHAT: ("URL", "A Slack or Discord webhook URL, or an Apprise URL such as tgram://token/chat."),
    _Kind.WEBHOOK: ("URL", "Receives signed JSON. The signing secret is shown once, after saving."),
}


class FiltersField(forms.CharField):
    """Lines of `label = value`."""

    widget = forms.Textarea(attrs={"rows": 2, "placeholder": "environment = production"})

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return "\n".join(f"{label} = {each}" for label, values in value.items() for each in values)
        return value

    def clean(self, value: Any) -> dict[str, list[str]]:
        filters: dict[str, list[str]] = {}
        for line in filter(str.strip, super().clean(value).splitlines()):
            name, *wanted = (part.strip() for part in re.split("[=:]", line, maxsplit=1))
            label = name.lower().replace(" ", "_")
            if label not in LABELS or not wanted:
                raise forms.ValidationError(f"“{line[:60]}” is not label = value. The labels are {', '.join(LABELS)}.")
            if re.search(rf"[,;&\s]({'|'.join(LABELS)})\s*=", wanted[0], re.IGNORECASE):
                raise forms.ValidationError("Put each label on a line of its own.")
            filters.setdefault(label, []).append(wanted[0])
        return filters


def _dollars(label: str, least: str, help_text: str) -> forms.DecimalField:
    return forms.DecimalField(
        label=label, required=False, min_value=Decimal(least), max_digits=12, decimal_places=2, help_text=help_text
    )


class DestinationForm(forms.ModelForm):
    name = forms.CharField(max_length=80, help_text="Who or what this is, such as On call.")
    address = forms.CharField(max_length=2000)
    filters = FiltersField(
        label="Label filter",
        required=False,
        max_length=5000,
        help_text="One label = value a line. Narrows findings and the budget.",
    )
    findings = forms.TypedChoiceField(
        choices=[(True, "When one opens, and when it ends"), (False, "No alerts")], coerce=lambda text: text == "True"
    )
    minimum_per_day_usd = _dollars("Minimum cost per day ($)", "0", "A finding with no price is always sent.")
    weekly_budget_usd = _dollars("Weekly budget ($)", "0.01", "Alerts once a week, when spend since Monday reaches it.")
    silent_minutes = forms.IntegerField(
        label="Silence (minutes)",
        required=False,
        min_value=5,
        max_value=43_200,
        help_text="Alerts when the project has had no call for this long.",
    )

    class Meta:
        model = Destination
        fields = [
            "name",
            "address",
            "findings",
            "minimum_per_day_usd",
            "weekly_budget_usd",
            "silent_minutes",
            "filters",
        ]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        address = self.fields["address"]
        address.label, address.help_text = _ADDRESS_HELP[self.instance.kind]
        if self.instance.kind != _Kind.EMAIL:
            # Never filled in again, even after a mistake in the form.
            address.widget = forms.PasswordInput(attrs={"autocomplete": "new-password"})
            if self.instance.pk:
                address.required, address.help_text = False, f"Leave empty to keep {self.instance.masked}"

    def clean_address(self) -> str:
        address: str = self.cleaned_data["address"]
        if not address:
            return str(self.instance.address)
        if self.instance.kind == _Kind.EMAIL:
            validate_email(address)
        elif addresses.is_plainly_refused(_chat_host(address) if self.instance.kind == _Kind.CHAT else _host(address)):
            raise forms.ValidationError(addresses.REFUSED)
        others = self.instance.project.destinations.exclude(pk=self.instance.pk)
        if others.count() >= MOST_DESTINATIONS:
            raise forms.ValidationError(f"A project can have {MOST_DESTINATIONS} destinations.")
        return address


def _chat_host(url: str) -> str:
    try:
        return str(chat.service(url).host or "")
    except Failure as failure:
        raise forms.ValidationError(str(failure)) from None


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not re.search(r"\s", url):
            return parts.hostname
    except ValueError:
        pass
    raise forms.ValidationError("Give one URL that starts with https:// or http://.")
