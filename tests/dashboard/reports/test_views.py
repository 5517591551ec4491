import pytest
from django.conf import settings
from django.test import Client

from tests.mailbox import html_of, text_of

PAGE, ANN = "/p/shop/reports", "ann@example.com"


def active(project):
    return sorted(project.recipients.filter(status="active").values_list("address", flat=True))


def unsubscribe_path(message):
    return message["List-Unsubscribe"].strip(" <>").removeprefix(settings.BASE_URL)


def test_with_no_mail_server_the_page_says_so_and_a_test_fails(project, signed_in):
    page = signed_in.post(f"{PAGE}/test", follow=True).text
    assert "No mail server is set, so no report is sent." in page
    assert "The test failed" in page and "Send me a test" not in page


def test_addresses_are_read_as_people_paste_them(project, signed_in):
    signed_in.post(PAGE, {"addresses": '"Lee, Ann" <Ann@Example.com>; Bob B <bob@example.com>,c@example.com ' + ANN})
    assert active(project) == [ANN, "bob@example.com", "c@example.com"]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [(f"{ANN}, bob", "is not an email address"), (" ".join(f"{n}@example.com" for n in range(101)), "at most 100")],
    ids=["misspelt", "too many"],
)
def test_a_bad_list_adds_nobody(project, signed_in, typed, cause):
    response = signed_in.post(PAGE, {"addresses": typed})
    assert (response.status_code, active(project)) == (400, [])
    assert cause in response.text


def test_only_owners_change_the_list(project, join, subscribe):
    subscribe(ANN)
    member = join("member")
    assert member.post(PAGE, {"addresses": "bob@example.com"}).status_code == 403
    assert member.post(f"{PAGE}/recipients/{project.recipients.get().pk}/remove").status_code == 403


def test_a_test_goes_to_the_sender_alone_and_is_not_kept(smtp, project, join, subscribe):
    subscribe(ANN)
    join("member").post(f"{PAGE}/test?month=2025-12", {"to": ANN})
    [message] = smtp.messages
    assert (message["To"], message["Subject"]) == ("member@example.com", "[Test] shop: no calls for December 2025")
    assert not project.reports.exists()


def test_a_past_report_stays_as_it_was_sent(smtp, post, subscribe, tick, signed_in):
    post({})
    subscribe(ANN)
    tick()
    post({}, {})
    kept = signed_in.get(f"{PAGE}/email?sent=2025-W50")
    assert "for 1 call<" in kept.text and "/unsubscribe/" not in kept.text
    assert "for 3 calls" in signed_in.get(f"{PAGE}/email?week=2025-W50").text
    assert kept["Content-Security-Policy"].startswith("default-src 'none'; style-src 'unsafe-inline';")
    assert "1 of 1 sent" in signed_in.get(f"{PAGE}?sent=2025-W50").text


@pytest.mark.parametrize(("query", "status"), [("week=2025-W53", 400), ("sent=%00", 400), ("sent=2025-W01", 404)])
def test_a_period_that_is_not_there_is_refused(project, signed_in, query, status):
    assert signed_in.get(f"{PAGE}?{query}").status_code == signed_in.get(f"{PAGE}/email?{query}").status_code == status


def test_the_unsubscribe_link_asks_on_get_and_acts_on_post(smtp, project, subscribe, tick):
    subscribe(ANN, "bob@example.com")
    tick()
    [message], stranger = smtp.to(ANN), Client(enforce_csrf_checks=True)
    path = unsubscribe_path(message)
    assert path in text_of(message) and path in html_of(message)
    assert "Stop the weekly report?" in stranger.get(path).text
    assert stranger.post(path.replace("/unsubscribe/", "/unsubscribe/1")).status_code == 404
    assert ANN in active(project)
    assert stranger.post(path, dict([message["List-Unsubscribe-Post"].split("=")])).status_code == 200
    tick(days=7)
    assert (len(smtp.to(ANN)), len(smtp.to("bob@example.com"))) == (1, 2)


def test_only_the_reader_undoes_an_unsubscription(smtp, project, subscribe, tick, signed_in):
    subscribe(ANN)
    tick()
    path = unsubscribe_path(smtp.to(ANN)[0])
    Client().post(path)
    signed_in.post(f"{PAGE}/recipients/{project.recipients.get(address=ANN).pk}/remove")
    assert f"{ANN} unsubscribed" in signed_in.post(PAGE, {"addresses": ANN}).text
    assert "You are subscribed" in Client().post(path, {"again": ""}).text
