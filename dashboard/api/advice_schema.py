"""Describes the advice endpoint's answer for OpenAPI."""

from rest_framework import serializers as s

from dashboard.wording import ACTIONS


class _Subject(s.Serializer):
    environment = s.CharField(allow_null=True)
    prompt = s.CharField(allow_null=True)
    provider = s.CharField(allow_null=True)
    model = s.CharField()


class AdviceRow(_Subject):
    action = s.ChoiceField(list(ACTIONS))
    saving_usd = s.FloatField(help_text="On the calls that the advice rests on.")
    saving_per_month_usd = s.FloatField()
    saving_per_month_low_usd = s.FloatField()
    saving_per_month_high_usd = s.FloatField()
    share_of_input_cost = s.FloatField()
    explanation = s.CharField()
    evidence = s.ListField(child=s.CharField())
    change = s.CharField(help_text="What to do. Code stands between backticks.")
    sureness = s.ChoiceField(["high", "medium", "low"])
    caveat = s.CharField(allow_null=True)
    instead_of = s.CharField(
        allow_null=True, help_text="A better action for this prompt, whose saving this one shares."
    )
    calls = s.IntegerField()
    since = s.DateTimeField(help_text="The first of those calls.")


class WhatIf(_Subject):
    policy = s.ChoiceField(["off", "short", "long", "keepalive"])
    input_cost_usd = s.FloatField(allow_null=True, help_text="Null where the counters cannot tell.")
    input_cost_low_usd = s.FloatField(allow_null=True)
    input_cost_high_usd = s.FloatField(allow_null=True)
    actual_input_cost_usd = s.FloatField()
    in_force = s.BooleanField()
    ping_interval_s = s.IntegerField(allow_null=True)
    ping_cut_off_s = s.IntegerField(allow_null=True)


class Realised(_Subject):
    action = s.ChoiceField(list(ACTIONS))
    since = s.DateTimeField()
    release = s.CharField(allow_null=True)
    prompt_version = s.CharField(allow_null=True)
    calls = s.IntegerField()
    predicted_per_month_usd = s.FloatField()
    realised_per_month_usd = s.FloatField()


class Advice(s.Serializer):
    advice = AdviceRow(many=True)
    what_if = WhatIf(many=True)
    realised = Realised(many=True)
