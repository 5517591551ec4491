import pytest

from dashboard.alerts.models import Alert
from tests.feeding import new_project

PAGE = "/p/shop/alerts"
SLACK = "https://hooks.slack.com/services/T0000000/B0000000/s3cretghijklmnopqrstuvwx"


def submit(client, kind, address, page=PAGE, **fields):
    fields = {"name": "On call", "address": address, "findings": "True"} | fields
    return client.post(f"{page}?kind={kind}", fields, follow=True).text


@pytest.mark.parametrize(
    ("kind", "address"),
    [
        ("chat", SLACK),
        ("chat", "pover://s3cret@s3cret"),
        ("chat", "json://s3cret:s3cret@hooks.example.test/s3cret?key=s3cret"),
        ("webhook", "https://s3cret:s3cret@s3cret.example.test/s3cret?key=s3cret"),
    ],
)
def test_a_url_is_never_shown_again(signed_in, project, kind, address):
    assert "s3cret" not in submit(signed_in, kind, address, name="")
    assert "s3cret" not in submit(signed_in, kind, address)
    destination = project.destinations.get()
    assert "s3cret" not in signed_in.get(f"{PAGE}/{destination.pk}").text
    submit(signed_in, kind, "", f"{PAGE}/{destination.pk}", name="Renamed")
    assert project.destinations.values_list("name", "address").get() == ("Renamed", address)


def test_a_signing_secret_is_shown_once(signed_in, project):
    page = submit(signed_in, "webhook", "https://hooks.example.test/")
    assert project.destinations.get().secret in page
    assert project.destinations.get().secret not in signed_in.get(PAGE).text


@pytest.mark.parametrize(
    ("kind", "address", "cause"),
    [
        ("email", "nobody", "valid email"),
        ("webhook", "ftp://example.test/", "starts with https://"),
        ("webhook", "http://[", "starts with https://"),
        ("webhook", "http://127.0.0.1/", "private or local"),
        ("webhook", "http://[::1]/", "private or local"),
        ("chat", "json://localhost/", "private or local"),
        ("chat", "nonsense", "cannot read"),
        ("chat", "json://[", "cannot read"),
        ("chat", "syslog://", "not allowed"),
        ("chat", "mailto://user:password@example.test", "not allowed"),
        ("chat", f"{SLACK}?Templ%61te=message.json", "can read files"),
    ],
)
def test_a_bad_address_is_refused_with_its_cause(signed_in, project, kind, address, cause):
    assert cause in submit(signed_in, kind, address)
    assert not project.destinations.exists()


def test_filters_are_read_as_people_type_them(signed_in, project):
    for typed, cause in (("colour = red", "The labels are"), ("service=a, prompt=b", "line of its own")):
        assert cause in submit(signed_in, "email", "ops@example.com", filters=typed)
    submit(signed_in, "email", "ops@example.com", filters="Prompt version: a=1\r\n\r\nservice=a, b\nservice = c ")
    assert project.destinations.get().filters == {"prompt_version": ["a=1"], "service": ["a, b", "c"]}


def test_a_test_says_how_it_went(signed_in, add, receiver):
    url = f"{PAGE}/{add().pk}/test"
    assert "Sent a test to On call." in signed_in.post(url, follow=True).text
    receiver.status = 500
    assert "did not reach On call. The destination answered with HTTP 500." in signed_in.post(url, follow=True).text
    assert [request.json["event"] for request in receiver.requests] == ["test", "test"]
    assert not Alert.objects.exists()


def test_a_failure_and_a_missing_mail_server_are_shown(signed_in, add, clock, fault, receiver):
    add()
    add(kind="email", address="ops@example.com")
    receiver.status = 410
    clock.run()
    page = signed_in.get(PAGE).text
    assert "HTTP 410" in page
    assert "No mail server is set" in page


def test_only_an_owner_of_the_project_reaches_a_destination(join, add, project, receiver):
    pk = add().pk
    other = new_project()
    for client, page, status in (
        (join("member"), PAGE, 403),
        (join("viewer"), PAGE, 403),
        (join("owner", project=other), f"/p/{other.slug}/alerts", 404),
    ):
        assert {client.post(f"{page}/{pk}{end}").status_code for end in ("", "/test", "/remove")} == {status}
        assert client.get(PAGE).status_code == status
    assert receiver.requests == []
    join("owner", "boss").post(f"{PAGE}/{pk}/remove")
    assert not project.destinations.exists()
