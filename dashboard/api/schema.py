"""Describes the read API for OpenAPI. The answers come straight from the query layer."""

from typing import Any

from drf_spectacular.utils import OpenApiExample, OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework import serializers as s

from analysis.core.blame.evidence import LINE
from analysis.models import Finding as StoredFinding
from dashboard.metrics import METRICS
from dashboard.periods import STEPS
from dashboard.selection import PRESETS
from ingest.records import BUCKETS, LABELS

_TIME = "A date, an RFC 3339 time or epoch seconds. Without an offset, the project's time zone."
_SELECTION = [
    OpenApiParameter("from", str, description=f"The start, included. {_TIME}"),
    OpenApiParameter("to", str, description=f"The end. A time is left out; a date includes that day. {_TIME}"),
    OpenApiParameter("range", str, enum=list(PRESETS), description="A range up to now, in place of from and to."),
    *(
        OpenApiParameter(label, str, many=True, description="Any of these values. Empty selects calls without one.")
        for label in LABELS
    ),
]
GROUP_BY = OpenApiParameter(
    "group_by",
    str,
    description="Labels, joined by commas; or, in the summary, tenant.",
    examples=[OpenApiExample("Two labels", "prompt,release"), OpenApiExample("Tenants", "tenant")],
)
INTERVAL = OpenApiParameter("interval", str, enum=list(STEPS), default="day", description="minute: up to 6 hours.")


def _number(description: str = "") -> s.FloatField:
    return s.FloatField(allow_null=True, help_text=description)


class Percentiles(s.Serializer):
    p50 = _number()
    p95 = _number()


class TimeToFirstToken(s.Serializer):
    warm = Percentiles()
    cold = Percentiles()


class Figures(s.Serializer):
    calls = s.IntegerField()
    tokens = s.DictField(child=s.IntegerField(), help_text=f"By bucket: {', '.join(BUCKETS)}.")
    hit_rate = _number(METRICS["hit_rate"].definition)
    cost_usd = _number(METRICS["cost_usd"].definition)
    unpriced_calls = s.IntegerField(help_text="Calls to a model with no known price, which the cost leaves out.")
    unreported_calls = s.IntegerField(help_text="Calls without cache counters, priced as uncached.")
    upper_bound_usd = _number("The part of the cost that is only an upper bound.")
    cost_without_cache_usd = _number("The same calls with all input at the base price.")
    savings_usd = _number(METRICS["savings_usd"].definition)
    verdicts = s.DictField(child=s.IntegerField(), help_text="Calls by verdict.")
    invalidation_rate = _number(METRICS["invalidation_rate"].definition)
    waste_usd = s.DictField(child=_number(), allow_null=True, help_text="By verdict: what missed reads cost extra.")
    warm_up_usd = _number("What first calls paid extra to fill the cache.")
    tasks = s.IntegerField()
    tasks_completed = s.IntegerField()
    tasks_failed = s.IntegerField()
    failed_tasks_cost_usd = _number()
    unfinished_tasks_cost_usd = _number()
    cost_per_completed_task_usd = _number(METRICS["cost_per_completed_task_usd"].definition)
    ttft_ms = TimeToFirstToken()


class Group(Figures):
    labels = s.DictField(child=s.CharField(allow_null=True))


class Bucket(Group):
    start = s.DateTimeField()


class SummaryGroup(Group):
    """A tenant has only labels, calls, cost_usd and hit_rate."""

    def get_fields(self) -> dict[str, s.Field]:
        fields = super().get_fields()
        for name, field in fields.items():
            field.required = name in ("labels", "calls", "cost_usd", "hit_rate")
        return fields


class Summary(s.Serializer):
    pending = s.BooleanField(help_text="True while accepted records are not yet in the figures and findings.")
    totals = Figures()
    groups = SummaryGroup(many=True)


class Series(s.Serializer):
    interval = s.CharField()
    series = Bucket(many=True, help_text="Only buckets that hold calls.")


class Finding(s.ModelSerializer):
    id = s.CharField(source="key")
    expected = s.BooleanField(help_text="True once a person has marked it as expected.")

    class Meta:
        model = StoredFinding
        exclude = ["project", "key", "line", "judged_on", "evidence"]
        extra_kwargs = {
            name: {"allow_null": True} for name in (*LABELS, "deploy", "layer", "fixed_by", "expected_note")
        }


class Findings(s.Serializer):
    findings = Finding(many=True)


class ParameterError(s.Serializer):
    parameter = s.CharField()
    detail = s.CharField()


class Problem(s.Serializer):
    detail = s.CharField()


_REFUSALS = {
    401: OpenApiResponse(Problem, "The key is missing, unknown or revoked."),
    403: OpenApiResponse(Problem, "The key's scope is not read."),
    503: OpenApiResponse(Problem, "The database cannot be used. Ask again after Retry-After."),
}


def describe(summary: str, answer: type[s.Serializer], *parameters: OpenApiParameter) -> Any:
    return extend_schema(
        summary=summary,
        description="Needs a read key. Without a range, all time. A figure with nothing under it is null.",
        tags=["read"],
        parameters=[*_SELECTION, *parameters],
        responses={200: answer, 400: ParameterError, **_REFUSALS},
    )


_VERDICTS = ["pass", "fail", "too_early"]


class PromptVerdict(s.Serializer):
    environment = s.CharField(allow_null=True)
    service = s.CharField(allow_null=True)
    prompt = s.CharField(allow_null=True)
    verdict = s.ChoiceField(_VERDICTS)
    reason = s.CharField()
    explanation = s.CharField()
    holds_back = s.BooleanField(help_text="Undecided, and busy enough that the deploy cannot pass without it.")
    traffic_share = _number("Its share of input tokens in the day before and the day after the deploy.")
    calls = s.IntegerField(help_text="Calls on this deploy that were judged.")
    hit_rate_before = _number()
    hit_rate_after = _number()
    finding = s.CharField(allow_null=True, help_text="The id of the finding that it caused or inherits.")


class DeployVerdict(s.Serializer):
    verdict = s.ChoiceField(_VERDICTS)
    explanation = s.CharField()
    name = s.CharField()
    environment = s.CharField(allow_null=True)
    service = s.CharField(allow_null=True)
    prompt = s.CharField(allow_null=True, help_text="Set for an edit of one prompt.")
    deployed_at = s.DateTimeField(allow_null=True)
    pending = s.BooleanField(help_text="True if records accepted before this request are not in the answer.")
    prompts = PromptVerdict(many=True)
    url = s.URLField(help_text="The deploy's page.")


class VerdictError(ParameterError):
    choices = s.ListField(child=s.CharField(), required=False, help_text="Where the name is ambiguous.")


describe_verdict = extend_schema(
    summary="Whether a deploy broke caching",
    description="Needs a read key. The latest deploy of the name answers. A name with no calls yet is too_early.",
    tags=["read"],
    parameters=[
        OpenApiParameter("name", str, OpenApiParameter.PATH, description="A release or a prompt version."),
        *(OpenApiParameter(label, str, description="Needed where the name is ambiguous.") for label in LINE),
    ],
    responses={200: DeployVerdict, 400: VerdictError, **_REFUSALS},
)
