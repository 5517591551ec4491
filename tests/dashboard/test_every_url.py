"""Walks the whole URLconf. A new URL is covered by these tests, or fails them until it is entered below."""

import html
import re
from itertools import product
from urllib.parse import urljoin

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from analysis import pipeline
from dashboard.team import invitations
from ingest.keys import create_key
from ingest.models import Project
from tests.feeding import START, call, feed

METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
# Every label and name in the other project holds this word.
SECRET = "confidential"

# URLs outside any project.
OPEN = {"healthz", "schema", "sign-in", "sign-out", "password-forgotten"}
PERSONAL = {"home", "account", "project-new"}
BY_TOKEN = {"setup", "demo", "invitation", "password-set", "unsubscribe"}

# For each URL that takes an id: the project's relation that holds such objects.
OBJECTS = {
    "finding": "findings",
    "finding-expected": "findings",
    "price-rule-remove": "price_rules",
    "key-revoke": "keys",
    "member-role": "memberships",
    "member-remove": "memberships",
    "invitation-revoke": "invitations",
    "recipient-remove": "recipients",
    "destination": "destinations",
    "destination-test": "destinations",
    "destination-remove": "destinations",
}
FOR_MEMBERS = {"connect", "keys", "key-revoke", "prices", "price-rule-remove", "finding-expected"}
FOR_MEMBERS |= {"member-leave", "report-test"}
# Fields that the forms accept, so that a missing check would show as a change.
FIELDS = {"name": "shop", "time_zone": "Europe/Oslo", "days": 30, "confirmed": "true", "role": "owner", "scope": "read"}
FIELDS |= {"model": "house", "uncached": 1, "output": 1, "addresses": "new@example.com", "source": "=api"}


def walk(patterns, parameters=()):
    for each in patterns:
        names = (*parameters, *each.pattern.regex.groupindex)
        if isinstance(each, URLResolver):
            yield from walk(each.url_patterns, names)
        else:
            yield each.name, names


URLS = dict(walk(get_resolver().url_patterns))
PAGES = {name: parameters for name, parameters in URLS.items() if "slug" in parameters}
BY_KEY = [name for name in URLS if name and name.startswith(("api-", "ingest-"))]


def furnish(project, word):
    labels = dict.fromkeys(("prompt", "release", "service", "conversation_id", "tenant"), word)
    feed(project, [call(read=5000, **labels), call(1, read=5000, model=word)])
    user = User.objects.create_user(word, f"{word}@example.com")
    project.memberships.create(user=user, role="owner")
    invitations.create(project, user, "viewer", f"{word}-guest@example.com")
    create_key(project, "read")
    project.price_rules.create(kind="discount", model=f"{word}-rule", discount=10)
    project.recipients.create(address=f"{word}-reader@example.com", since=START)
    project.destinations.create(name=word, kind="email", address=f"{word}-alerts@example.com")
    pipeline.catch_up(project)
    times = {"started_at": START, "last_seen_at": START}
    project.findings.create(
        key=f"f{project.pk}",
        line=1,
        judged_on=0,
        kind="regression",
        prompt=word,
        status="open",
        cause="prefix_changes",
        **times,
    )
    return project


@pytest.fixture
def ours(project):
    return furnish(project, "plain")


@pytest.fixture
def theirs(db):
    return furnish(Project.objects.create(name=f"{SECRET} project", slug="other"), SECRET)


def address(name, project, objects_of=None):
    ids = {}
    for parameter in set(PAGES[name]) - {"slug"}:
        first = getattr(objects_of or project, OBJECTS[name]).order_by("pk")[0]
        ids[parameter] = getattr(first, parameter)
    return reverse(name, kwargs={"slug": project.slug, **ids})


def ask(client, method, path, **options):
    if method == "POST":
        return client.post(path, FIELDS, **options)
    return client.generic(method, path, **options)


def everything(project=None):
    """Every row but the sessions, or only the rows that point at the project."""
    rows = {}
    with connection.cursor() as cursor:
        for table in set(connection.introspection.table_names()) - {"django_session"}:
            cursor.execute(f"SELECT * FROM {table}")
            found = [dict(zip((each[0] for each in cursor.description), row, strict=True)) for row in cursor.fetchall()]
            rows[table] = sorted(repr(row) for row in found if not project or row.get("project_id") == project.pk)
    return rows


def test_every_url_is_accounted_for():
    assert len(URLS) == len(list(walk(get_resolver().url_patterns))), "Each URL needs a name of its own."
    assert set(URLS) == {*PAGES, *BY_KEY, *OPEN, *PERSONAL, *BY_TOKEN}
    assert {name for name, parameters in PAGES.items() if len(parameters) > 1} == set(OBJECTS)


def test_the_addresses_of_the_walk_are_real(ours, join):
    owner = join("owner")
    for name in PAGES:
        if name != "deploy":  # it takes its deploy from the query
            assert owner.get(address(name, ours)).status_code in (200, 405), name


def test_without_sign_in_no_page_opens_even_with_the_projects_key(theirs, client):
    keys = [{}, *({"Authorization": f"Bearer {create_key(theirs, scope)}"} for scope in ("read", "ingest"))]
    paths = [*(address(name, theirs) for name in PAGES), *map(reverse, PERSONAL)]
    before = everything()
    for path, method, headers in product(paths, METHODS, keys):
        response = ask(client, method, path, headers=headers)
        assert response.status_code == 405 or response.get("Location", "").startswith("/sign-in?"), (method, path)
    assert everything() == before


def test_another_project_is_as_absent_as_one_that_never_was(ours, theirs, join):
    owner = join("owner")
    before = everything()
    for name, method in product(PAGES, METHODS):
        path = address(name, theirs)
        response, absent = ask(owner, method, path), ask(owner, method, path.replace("/other/", "/never/"))
        assert response.status_code == absent.status_code in (404, 405), (method, path)
        assert SECRET not in response.text
    assert everything() == before


def test_another_projects_ids_are_not_found_under_ones_own_slug(ours, theirs, join):
    owner = join("owner")
    before = everything()
    for name in OBJECTS:
        statuses = {ask(owner, method, address(name, ours, theirs)).status_code for method in METHODS}
        assert statuses - {405} == {404}, name
    assert everything() == before


def test_ones_own_pages_show_nothing_of_another_project(ours, theirs, join):
    owner = join("owner")
    for path in [*(address(name, ours) for name in PAGES), *map(reverse, OPEN | PERSONAL)]:
        assert SECRET not in owner.get(path, follow=True).text, path


def test_a_viewer_changes_nothing(ours, join):
    viewer = join("viewer")
    paths = [*(address(name, ours) for name in PAGES), reverse("project-new")]
    before = everything()
    for path, method in product(paths, METHODS):
        status = ask(viewer, method, path).status_code
        assert status < 500 if method in ("GET", "HEAD") else status in (403, 405), (method, path)
    assert everything() == before


def test_a_member_changes_nothing_that_is_for_owners(ours, join):
    member = join("member")
    before = everything()
    for name in set(PAGES) - FOR_MEMBERS:
        assert ask(member, "POST", address(name, ours)).status_code in (403, 405), name
    assert everything() == before


@pytest.mark.parametrize("role", ["viewer", "member"])
def test_nobody_is_shown_a_link_or_form_that_their_role_cannot_use(ours, join, role):
    person, links, forms = join(role), set(), set()
    for path in (address(name, ours) for name in PAGES):
        page = person.get(path).text
        links |= {html.unescape(link) for link in re.findall(r'href="(/p[^"?#]*)', page)}
        for form in re.findall(r'<form[^>]*method="post"[^>]*>', page):
            action = re.search(r'action="([^"?#]*)', form)
            forms.add(urljoin(path, action[1] if action else ""))
    assert [link for link in links if person.get(link).status_code == 403] == []
    allowed = {address(name, ours) for name in FOR_MEMBERS} if role == "member" else set()
    assert forms - allowed == {reverse("sign-out")}


def test_a_key_reaches_its_own_project_alone_and_a_session_reaches_no_api(ours, theirs, signed_in, monkeypatch):
    monkeypatch.setattr("dashboard.gate.PATIENCE_SECONDS", 0)
    keys = {scope: {"Authorization": f"Bearer {create_key(ours, scope)}"} for scope in ("read", "ingest")}
    before, record = everything(theirs), call(5, project="other", project_id=theirs.pk)
    for name in BY_KEY:
        path, reads = reverse(name, args=[SECRET] * len(URLS[name])), name.startswith("api-")
        right, wrong = (keys["read"], keys["ingest"]) if reads else (keys["ingest"], keys["read"])
        send = Client().get if reads else Client().post
        assert {ask(signed_in, method, path).status_code for method in METHODS} == {401}, name
        assert send(path, headers=wrong).status_code == 403, name
        if not reads:
            assert send(path, [record], content_type="application/json", headers=right).status_code < 500
        elif URLS[name]:
            assert send(path, headers=right).text == send(path.replace(SECRET, "never"), headers=right).text.replace(
                "never", SECRET
            )
        else:
            response = send(path, {"group_by": "prompt", "from": START.date()}, headers=right)
            assert response.status_code == 200 and SECRET not in response.text, response.text
    assert everything(theirs) == before


def test_a_made_up_token_opens_nothing(theirs, client):
    before = everything()
    for name, method in product(BY_TOKEN, METHODS):
        response = ask(client, method, reverse(name, args=["1"] * len(URLS[name])))
        assert response.status_code in (404, 405) or (name == "password-set" and "<form" not in response.text), name
        assert SECRET not in response.text
    assert everything() == before
