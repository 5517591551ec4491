from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.db.models import F
from django.test import Client

from dashboard.team import resets

PASSWORD = "a long enough phrase"


@pytest.fixture(autouse=True)
def _accounts(db):
    for name in ("first", "second"):
        User.objects.create_user(name, password=PASSWORD)


def attempt(name, password=PASSWORD, client=None):
    return (client or Client()).post("/sign-in", {"username": name, "password": password})


def lock(name, client=None):
    assert [attempt(name, "wrong", client).status_code for _ in range(5)] == [200] * 4 + [429]


@pytest.mark.parametrize("name", ["first", "nobody", "x" * 1000], ids=["known", "unknown", "long"])
def test_five_failures_refuse_even_the_right_password(name):
    lock(name)
    response = attempt(name)
    assert (response.status_code, response["Retry-After"]) == (429, "600")
    assert "Too many failed attempts" in response.text


def test_a_lock_ends_after_ten_minutes_however_often_it_is_tried():
    lock("first")
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=9))
    assert attempt("first", "wrong").status_code == 429
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=2))
    assert attempt("first").status_code == 302


def test_a_lock_spares_other_accounts_at_the_same_address():
    lock("first")
    assert attempt("second").status_code == 302


def test_a_browser_that_signed_in_before_has_its_own_count_for_that_account_alone(client):
    attempt("first", client=client)
    client.post("/sign-out")
    lock("first")
    lock("second")
    assert attempt("second", client=client).status_code == 429
    assert attempt("first", client=client).status_code == 302
    client.post("/sign-out")
    lock("first", client)


def test_a_new_password_lifts_the_lock(client):
    lock("first")
    form = client.get(resets.link(User.objects.get(username="first"))).url
    client.post(form, {"new_password1": "another long phrase", "new_password2": "another long phrase"})
    assert attempt("first", "another long phrase").status_code == 302


def test_what_was_typed_is_not_stored():
    attempt("typed-name", "typed-password")
    assert "typed" not in str(AccessAttempt.objects.values().get())


def test_no_throttling_code_runs_for_other_requests(settings):
    assert not [name for name in settings.MIDDLEWARE if "axes" in name]
