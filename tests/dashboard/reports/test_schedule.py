from datetime import timedelta

import pytest

from analysis import projects
from dashboard import mail, queries
from dashboard.reports import delivering, letters, schedule
from dashboard.reports.models import Delivery
from tests.mailbox import text_of

ANN, BOB = "ann@example.com", "bob@example.com"


class Crash(BaseException):
    pass


def test_each_recipient_gets_one_copy_on_monday_morning(smtp, post, subscribe, tick):
    post({})
    subscribe(ANN, BOB)
    tick(seconds=-1)
    assert not smtp.messages
    tick(), tick(), tick(days=6)
    assert sorted(message["To"] for message in smtp.messages) == [ANN, BOB]
    assert "8 Dec to 14 Dec 2025" in smtp.messages[0]["Subject"]
    tick(days=7)
    assert len({message["Message-ID"] for message in smtp.messages}) == 4


def test_after_weeks_of_downtime_only_the_latest_week_is_sent(smtp, subscribe, tick):
    subscribe(ANN)
    tick(days=23), tick(days=24)
    assert [message["Subject"] for message in smtp.messages] == ["shop: no calls for 29 Dec 2025 to 4 Jan 2026"]


def test_a_week_that_ended_before_a_recipient_was_added_is_not_sent(smtp, subscribe, tick):
    subscribe(ANN, days=1)
    tick(days=2)
    assert not smtp.messages


def test_a_new_time_zone_sends_no_earlier_week(smtp, project, subscribe, tick):
    subscribe(ANN, days=-30)
    tick()
    project.time_zone = "America/Los_Angeles"
    project.save()
    tick(hours=1), tick(hours=12)
    assert len(smtp.messages) == 1


def test_with_no_mail_server_nothing_is_recorded(project, subscribe, tick):
    subscribe(ANN)
    tick()
    assert not project.reports.exists()


def test_a_bounce_stops_that_address_alone(smtp, subscribe, tick, signed_in):
    subscribe(ANN, BOB)
    smtp.refusals[ANN] = "550 No such user"
    tick()
    assert "550 No such user" in signed_in.get("/p/shop/reports").text
    smtp.refusals.clear()
    tick(hours=1), tick(days=7)
    assert (len(smtp.to(ANN)), len(smtp.to(BOB))) == (0, 2)


def test_an_outage_is_shown_and_retried_less_and_less_often(smtp, subscribe, tick, signed_in):
    subscribe(ANN)
    smtp.stop()
    for seconds in range(0, 120, 5):
        tick(seconds=seconds)
    assert Delivery.objects.get().attempts == 4
    assert "Connection refused" in signed_in.get("/p/shop/reports").text
    smtp.start()
    tick(hours=1), tick(hours=2)
    assert len(smtp.to(ANN)) == 1
    assert "Connection refused" not in signed_in.get("/p/shop/reports").text


def test_an_outage_of_over_a_week_leaves_no_backlog(smtp, subscribe, tick):
    subscribe(ANN)
    smtp.stop()
    tick()
    smtp.start()
    tick(days=8)
    assert ["15 Dec to 21 Dec" in message["Subject"] for message in smtp.messages] == [True]


def test_crashes_after_acceptance_make_at_most_one_more_copy_with_the_same_id(smtp, subscribe, tick, monkeypatch):
    def send_and_crash(*arguments, send=mail.send):
        send(*arguments)
        raise Crash

    subscribe(ANN)
    monkeypatch.setattr(mail, "send", send_and_crash)
    for hours in (0, 1):
        with pytest.raises(Crash):
            tick(hours=hours)
        tick(hours=hours, minutes=1)
    tick(hours=2), tick(hours=3)
    first, second = smtp.messages
    assert first["Message-ID"] == second["Message-ID"]
    assert Delivery.objects.get().status == "unconfirmed"


def test_a_server_that_never_confirms_gets_two_copies_at_most(smtp, subscribe, tick):
    subscribe(ANN)
    smtp.hangs_up = True
    for hours in range(5):
        tick(hours=hours)
    assert len(smtp.messages) == 2


def test_of_two_workers_that_read_one_delivery_only_one_sends(smtp, project, subscribe):
    subscribe(ANN)
    now = project.recipients.get().since + timedelta(days=4)
    schedule.book(now)
    for delivery in [Delivery.objects.get(), Delivery.objects.get()]:
        delivering.attempt(delivery, now)
    assert len(smtp.messages) == 1


def test_pending_analysis_is_waited_for_but_not_for_ever(smtp, subscribe, tick, monkeypatch):
    monkeypatch.setattr(queries, "is_pending", lambda project: True)
    subscribe(ANN)
    tick(days=1), tick(days=1, minutes=14)
    assert not smtp.messages
    tick(days=1, minutes=15)
    assert "still being analysed" in text_of(smtp.messages[0])


def test_a_report_that_cannot_be_written_is_tried_again(smtp, subscribe, tick, monkeypatch):
    subscribe(ANN)
    with monkeypatch.context() as patch:
        patch.setattr(letters, "write", lambda *_: 1 / 0)
        tick()
    assert "could not be written" in Delivery.objects.get().cause
    tick(minutes=1)
    assert len(smtp.messages) == 1


def test_a_deleted_project_sends_nothing(smtp, project, subscribe, tick):
    subscribe(ANN)
    smtp.refusals[ANN] = "451 Later"
    tick()
    smtp.refusals.clear()
    projects.delete(project)
    tick(hours=1), tick(days=7)
    assert not smtp.messages


def test_an_owner_gets_the_report_unasked_until_they_leave(smtp, project, join, tick):
    owner, _ = join("owner", "ann"), join("member", "bob")
    tick(days=-2), tick()
    project.memberships.filter(user=owner.user).delete()
    tick(days=7)
    assert [message["To"] for message in smtp.messages] == [ANN]


def test_an_owner_who_was_removed_from_the_list_stays_off_it(smtp, project, signed_in, tick):
    tick(days=-2)
    signed_in.post(f"/p/shop/reports/recipients/{project.recipients.get(address='owner@example.com').pk}/remove")
    tick(days=-1), tick()
    assert not smtp.messages
