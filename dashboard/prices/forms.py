"""One form for each kind of price rule."""

from django import forms
from django.http import QueryDict

from analysis.models import PriceRule
from ingest.records import BUCKETS

_WHERE = ["model", "provider", "since"]
_LABELS = {
    "since": "From",
    "uncached": "Input",
    "cache_write_long": "Long cache write",
    "discount": "Percent off",
    "alias_model": "Is really the model",
    "alias_provider": "At the provider",
    "lifetime": "Lifetime, in seconds",
    "minimum": "Minimum, in tokens",
}
_PLACEHOLDERS = {"model": "claude-sonnet-*", "provider": "any", "alias_provider": "the same"}


class RuleForm(forms.ModelForm):
    kind: str
    title: str
    about: str
    needs: tuple[str, ...] = ()

    def __init__(self, data: QueryDict | None, initial: dict[str, str]) -> None:
        super().__init__(data, initial=initial, instance=PriceRule(kind=self.kind))
        self.fields["since"].widget = forms.DateInput({"type": "date"})
        self.fields["since"].help_text = "Empty for all history."
        self.fields["model"].help_text = "As calls send it. * stands for any text."
        self.fields["model"].widget.attrs["list"] = "models"
        for name, field in self.fields.items():
            field.label = _LABELS.get(name, field.label)
            field.required |= name in self.needs
            field.widget.attrs["placeholder"] = _PLACEHOLDERS.get(name, "")


class RatesForm(RuleForm):
    kind, title, needs = "rates", "Rates", ("uncached", "output")
    about = (
        "Negotiated rates, or a price for a model that the table lacks, in dollars per million tokens. "
        "An empty cache rate keeps the list's proportion to input, or else equals input."
    )

    class Meta:
        model = PriceRule
        fields = [*_WHERE, *BUCKETS]


class DiscountForm(RuleForm):
    kind, title, needs = "discount", "Discount", ("discount",)
    about = "A share off the list price. Use * for every model, and a negative number for a surcharge."

    class Meta:
        model = PriceRule
        fields = [*_WHERE, "discount"]


class AliasForm(RuleForm):
    kind, title, needs = "alias", "Alias", ("alias_model",)
    about = "Give an opaque ARN or deployment name the prices and cache rules of the model behind it."

    class Meta:
        model = PriceRule
        fields = [*_WHERE, "alias_model", "alias_provider"]


class CacheForm(RuleForm):
    kind, title = "cache", "Cache rules"
    about = "How long a prefix stays warm, and the least that is cached. Verdicts follow."

    class Meta:
        model = PriceRule
        fields = [*_WHERE, "lifetime", "minimum"]

    def clean(self) -> None:
        super().clean()
        if not self.errors and self.cleaned_data["lifetime"] is None and self.cleaned_data["minimum"] is None:
            raise forms.ValidationError("Give a lifetime, a minimum or both.")


FORMS: dict[str, type[RuleForm]] = {form.kind: form for form in (RatesForm, DiscountForm, AliasForm, CacheForm)}
