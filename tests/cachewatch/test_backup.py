import json
import subprocess
import sys
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from urllib.parse import urlsplit

import polars as pl
import pytest
import requests

from cachewatch.backups import archive
from cachewatch.simulator import DAY, SONNET, Build, Deploy, Fault, Prompt, Story, chat
from ingest import frames, ledger
from ingest.filing import ANONYMOUS
from tests.processes import Installation

CALL = {"timestamp": "2026-10-05T09:00:00Z", "model": "gpt-4.1", "tokens": {"uncached": 9}}
PASSWORD = "a phrase that travels"

FURNISH = f"""
from datetime import date
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone
from dashboard.accounts import create_owner
from dashboard.reports.recipients import unsubscribe_url
from ingest.keys import create_key
from ingest.models import Project

now, shop, owner = timezone.now(), Project.objects.get(), User(username="first")
owner.set_password({PASSWORD!r})
create_owner(owner, "spare")
shop.findings.update(expected_at=now, expected_note="tab\\t, line\\n, \\\\N, 100% naïve 🙂")
shop.price_rules.create(kind="rates", model="other", since=date(2026, 1, 2), uncached="12345.000001", output=3)
hook = shop.destinations.create(name="hook", kind="email", address="ops@example.com", filters={{"prompt": ["é"]}})
hook.alerts.create(event="test", subject="x", message={{"cost": 0.1}}, created_at=now, status="sent")
reader = shop.recipients.create(address="reader@example.com", since=now)
shop.reports.create(week="2026-W41", created_at=now).deliveries.create(recipient=reader, status="sent")
shop.task_ends.create(task="ticket", at=1, outcome="failed")
waiting = Project.objects.create(name="waiting", slug="waiting")
keys = {{f"{{p.name}} {{scope}}": create_key(p, scope) for p in (shop, waiting) for scope in ("ingest", "read")}}
sender = Client(headers={{"Authorization": f"Bearer {{keys['waiting ingest']}}", "Host": "localhost"}})
assert sender.post("/api/v1/calls", [{CALL!r}] * 3, "application/json").status_code == 200
# The highest id belongs to no row.
waiting.batches.create(pk=5000, kind="calls", size=0, lines=b"").delete()
ask = Client(headers={{"Authorization": f"Bearer {{keys['shop read']}}", "Host": "localhost"}}).get
answers = [ask("/api/v1/summary").json()["totals"], ask("/api/v1/findings").json()["findings"]]
result = keys | {{"unsubscribe": unsubscribe_url(reader), "answers": answers}}
"""

CONTENTS = """
import hashlib
from django.apps import apps
from django.db import connection

def digest(model):
    rows = [[json.dumps(v, sort_keys=True, default=repr) for v in row] for row in model._base_manager.values_list()]
    return len(rows), hashlib.sha256(repr(sorted(rows)).encode()).hexdigest()

result = {model._meta.db_table: digest(model) for model in apps.get_models(include_auto_created=True)}
assert set(connection.introspection.table_names()) == {*result, "django_migrations"}
"""

NEXT_BATCH = """
from django.db import transaction
from ingest.models import Batch
with transaction.atomic():
    result = [result, Batch.objects.create(project_id=1, kind="calls", size=0, lines=b"").pk]
    transaction.set_rollback(True)
"""


def inside(installation, *steps):
    """The `result` of running code, and commands given as lists, in one process on the installation's database."""
    code = [step if isinstance(step, str) else f"main({step!r}, standalone_mode=False)" for step in steps]
    start = "import django, json\nfrom cachewatch.cli import main\ndjango.setup()\nresult = None"
    command = [sys.executable, "-c", "\n".join([start, *code, "print(json.dumps(result))"])]
    env = installation.env | {"DJANGO_SETTINGS_MODULE": "cachewatch.settings"}
    done = subprocess.run(command, env=env, cwd=installation.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def refusal(installation, *arguments):
    done = installation.run(*arguments, check=False)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    return done.stderr


def altered(backup, path, change):
    """A sound copy of a backup, whose manifest has gone through `change`."""
    with zipfile.ZipFile(backup) as old, zipfile.ZipFile(path, "w") as new:
        manifest = json.loads(old.read("cachewatch.json"))
        change(manifest)
        for name in old.namelist():
            new.writestr(name, json.dumps(manifest) if name == "cachewatch.json" else old.read(name))
    return path


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """An instance on SQLite with something of everything, and its backup."""
    original = Installation(tmp_path_factory.mktemp("original"))
    deploys = [Deploy(DAY, "v2", faults={"support": Fault(volatile="call")})]
    story = Story([Prompt("support", chat, per_day=60, build=Build(SONNET, system=6000))], deploys, length=2 * DAY)
    original.calls = [record for record in story.records() if record.get("type", "call") == "call"]
    (original.folder / "calls.jsonl").write_text("\n".join(map(json.dumps, story.records())))
    furnish = [["import", "--project", "shop", "calls.jsonl"], FURNISH, "made = result"]
    original.secrets, original.contents = inside(
        original, *furnish, CONTENTS, "result = made, result", ["backup", "instance.backup"]
    )
    original.backup = original.folder / "instance.backup"
    yield original
    original.close()


@pytest.fixture
def on_sqlite(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("sqlite"))
    yield installation
    installation.close()


def tables_of(backup):
    return {
        table.name: [dict(zip(table.columns, row, strict=True)) for part in archive.read(backup, table) for row in part]
        for table in archive.verify(backup).tables
    }


def answers(server, original):
    key = original.secrets["shop read"]
    return server.settled_summary(key)["totals"], json.load(server.request("/api/v1/findings", key=key))["findings"]


def test_a_restored_instance_is_the_same_to_its_users(original, installation):
    assert original.backup.stat().st_mode & 0o777 == 0o600
    assert not installation.run("restore", original.backup).stderr
    assert inside(installation, CONTENTS, NEXT_BATCH) == [original.contents, 5001]

    server, secrets = installation.serve(), original.secrets
    totals, [finding] = answers(server, original)
    [totals_before, [finding_before]] = secrets["answers"]
    assert totals == totals_before and finding | {"url": ""} == finding_before | {"url": ""}
    assert totals["calls"] == len(original.calls) and finding["deploy"] == "v2" and finding["expected"]
    assert server.settled_summary(secrets["waiting read"])["totals"]["calls"] == 3
    assert json.load(server.request("/api/v1/calls", original.calls[:5], secrets["shop ingest"]))["duplicates"] == 5
    assert server.request(urlsplit(secrets["unsubscribe"]).path).status == 200
    with requests.Session() as visitor:
        visitor.trust_env = False
        token = visitor.get(f"{server.url}/sign-in").cookies["csrftoken"]
        form = {"username": "first", "password": PASSWORD, "csrfmiddlewaretoken": token}
        visitor.post(f"{server.url}/sign-in", form)
        assert visitor.get(f"{server.url}/p/shop/findings", allow_redirects=False).status_code == 200

    with ThreadPoolExecutor() as pool:
        backing_up, numbers = pool.submit(installation.run, "backup", "busy.backup"), count()
        while not backing_up.done():
            server.post([CALL | {"id": f"call-{next(numbers)}"} for _ in range(10)], secrets["waiting ingest"])
        backing_up.result()
    # The ledger knows exactly the calls that are stored, so all are from one moment.
    rows = tables_of(installation.folder / "busy.backup")
    assert len(rows["ingest_seenid"]) > len(original.calls)
    entered = {row["key"] for row in rows["ingest_seenid"]}
    stored = [(row["project_id"], pl.read_parquet(row["calls"])) for row in rows["ingest_block"]]
    waiting = [row for row in rows["ingest_batch"] if row["kind"] == "calls"]
    stored += [(row["project_id"], frames.from_lines(zlib.decompress(row["lines"]))) for row in waiting]
    ids = {(project, name) for project, calls in stored for name in calls["id"] if name[:1] not in ("", ANONYMOUS)}
    assert entered == {ledger.key_of(*each) for each in ids}


@pytest.mark.postgresql
def test_every_row_survives_the_way_to_postgresql_and_back(original, installation, on_sqlite):
    installation.env["CACHEWATCH_SECRET_KEY"] = "another secret" * 3
    assert "set CACHEWATCH_SECRET_KEY to what is now in" in installation.run("restore", original.backup).stderr
    installation.run("backup", on_sqlite.folder / "back.backup")
    assert "the value it had there" in on_sqlite.run("restore", "back.backup").stderr
    assert inside(on_sqlite, CONTENTS, NEXT_BATCH) == [original.contents, 5001]


def test_a_failed_restore_leaves_nothing_and_a_full_database_is_refused(original, installation, tmp_path):
    def spoil(manifest):
        manifest["tables"][-1]["columns"][-1] = "absent"

    assert "absent" in refusal(installation, "restore", altered(original.backup, tmp_path / "spoilt", spoil))
    assert "nothing to back up" in refusal(installation, "backup", "nothing.backup")
    assert (installation.data_dir / "secret-key").read_text() != (original.data_dir / "secret-key").read_text()
    assert "not empty: it holds projects" in refusal(original, "restore", original.backup)


def test_an_earlier_releases_backup_is_migrated_and_a_later_ones_refused(original, on_sqlite, installation, tmp_path):
    inside(
        on_sqlite,
        "from django.core.management import call_command\nfrom django.db import connection\n"
        "call_command('migrate', 'ingest', '0005', verbosity=0)\n"
        "connection.cursor().execute('INSERT INTO ingest_project (name, slug, time_zone, created_at) "
        "VALUES (%s, %s, %s, %s)', ['early', 'early', 'UTC', '2026-01-01 00:00:00'])",
        ["backup", str(tmp_path / "early.backup")],
    )
    assert "0006_retention" not in zipfile.Path(tmp_path / "early.backup", "cachewatch.json").read_text()
    code = "from ingest.models import Project\nresult = list(Project.objects.values_list('name', 'retired_until'))"
    # A database that was only migrated is empty.
    assert inside(installation, ["migrate"], ["restore", "early.backup"], code) == [["early", 0]]

    later = altered(original.backup, tmp_path / "later", lambda m: m["migrations"].append(["ingest", "9999_later"]))
    assert "from a later Cachewatch" in refusal(installation, "restore", later)
