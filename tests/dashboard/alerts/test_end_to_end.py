import subprocess
import sys
import time
from datetime import UTC, datetime

from tests.dashboard.releases import run
from tests.feeding import START
from tests.processes import wait_for

_ADD = """
import django, sys
django.setup()
from ingest.models import Project
destinations = Project.objects.get().destinations
destinations.create(name="Mail", kind="email", address="ops@example.com")
destinations.create(name="Hook", kind="webhook", address=sys.argv[1])
"""


def test_a_break_and_its_fix_reach_mail_and_a_webhook_once_from_two_servers(installation, smtp, receiver):
    installation.env |= {"CACHEWATCH_EMAIL_URL": smtp.url, "CACHEWATCH_PRIVATE_DESTINATIONS": "127.0.0.1"}
    server = installation.serve()
    installation.serve_beside()
    key = server.key()
    env = installation.env | {"DJANGO_SETTINGS_MODULE": "cachewatch.settings"}
    subprocess.run([sys.executable, "-c", _ADD, receiver.url], env=env, check=True)
    began = (datetime.now(UTC) - START).total_seconds() - 7200

    server.post(run("good", began) + run("bad", began + 2400, broken=True), key)
    wait_for(lambda: smtp.messages and receiver.requests)
    server.post(run("fix", began + 4800), key)
    wait_for(lambda: len(smtp.messages) > 1 and len(receiver.requests) > 1)
    time.sleep(1)

    assert [request.json["event"] for request in receiver.requests] == ["finding.opened", "finding.ended"]
    opened, ended = (message["Subject"] for message in smtp.messages)
    assert opened.startswith("shop: Release bad broke caching for p")
    assert ended == "shop: Caching has recovered for p."
