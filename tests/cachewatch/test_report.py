import json
import subprocess
import sys

import pytest

from tests.mailbox import text_of
from tests.processes import wait_for

CALL = {"timestamp": "2025-12-09T10:00:00Z", "model": "claude-sonnet-4-6", "tokens": {"uncached": 100_000}}
# Listed two weeks ago, so that a report fell due while nothing was running.
SUBSCRIBE = """
import sys, datetime, django
django.setup()
from dashboard.reports import recipients
from ingest.models import Project
recipients.add(Project.objects.get(), sys.argv[1:], "", datetime.datetime.now(datetime.UTC) - datetime.timedelta(14))
"""


def subscribe(installation, *addresses):
    env = installation.env | {"DJANGO_SETTINGS_MODULE": "cachewatch.settings"}
    subprocess.run([sys.executable, "-c", SUBSCRIBE, *addresses], env=env, check=True)


@pytest.mark.any_database
def test_it_prints_a_week_and_sends_a_month(installation, smtp, tmp_path):
    (tmp_path / "calls.jsonl").write_text(json.dumps(CALL))
    installation.run("import", "--project", "shop", "calls.jsonl")
    assert "THE BILL: $0.30 for 1 call" in installation.run("report", "--project", "shop", "--week", "2025-W50").stdout
    sending = ["report", "--project", "shop", "--month", "2025-12", "--to", "ann@example.com"]
    unset = installation.run(*sending, check=False)
    assert (unset.returncode, unset.stdout) == (1, "") and "CACHEWATCH_EMAIL_URL" in unset.stderr
    installation.env["CACHEWATCH_EMAIL_URL"] = smtp.url
    installation.run(*sending)
    [message] = smtp.to("ann@example.com")
    assert message["Subject"] == "shop: $0.30 for December 2025" and "Tue 09 Dec" in text_of(message)


def test_two_workers_and_schedulers_send_one_copy_each_across_a_restart(installation, smtp):
    installation.env["CACHEWATCH_EMAIL_URL"] = smtp.url
    installation.key()
    addresses = [f"reader{number}@example.com" for number in range(20)]
    smtp.refusals["gone@example.com"] = "550 No such user"
    subscribe(installation, "gone@example.com", *addresses)
    servers = [installation.serve(), installation.serve_beside()]
    wait_for(lambda: len(smtp.messages) >= len(addresses))
    for server in servers:
        server.process.terminate()
        server.process.wait()
    subscribe(installation, "last@example.com")
    installation.serve()
    wait_for(lambda: smtp.to("last@example.com"))
    assert sorted(message["To"] for message in smtp.messages) == sorted([*addresses, "last@example.com"])
