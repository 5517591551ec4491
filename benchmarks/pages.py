"""Pages and read endpoints at ten million calls, idle and while calls arrive."""

import json
import subprocess
from urllib.parse import urlencode

from benchmarks import ingest, load, traffic
from benchmarks.servers import Mlflow, installed, scratch
from benchmarks.spans import SPANS, Batches

DAYS = 92
MLFLOW_SPANS = 400_000
_SESSION = """
from django.contrib.auth.models import User
from django.test import Client
client = Client()
client.force_login(User.objects.get_or_create(username="benchmark", is_superuser=True)[0])
print(client.session.session_key)
"""


def at_ten_million(options):
    with installed(options) as server:
        _fill(server, options.keep and options.keep.resolve())
        with server:
            print(f"  {server.stored():,} calls, {server.disk() / server.stored():.0f} B each")
            _time_pages(server, options)
            ingest.keep_pace(server, options.seconds)
            ingest.burst(server, Batches(days=30), options.seconds)
            print(f"  peak memory {server.memory_mb():,.0f} MB")


def _fill(server, backup):
    def run(command, *arguments):
        print("  {}: {:.0f} s, {:,.0f} MB".format(command, *server.run(command, *arguments)), flush=True)

    if backup and backup.exists():
        return run("restore", backup)
    traffic.write(path := server.folder / "calls.jsonl", DAYS)
    run("import", "--project", "shop", path)
    path.unlink()
    if backup:
        run("backup", backup)


def _time_pages(server, options):
    shell = [server.installation.command[0], "manage.py", "shell", "--verbosity=0", "--command", _SESSION]
    session = subprocess.check_output(shell, env=server.installation.env, text=True).strip()
    headers, connection = server.reader | {"Cookie": f"cachewatch_session={session}"}, load.connect(server.url)

    def timings(path):
        return load.milliseconds(lambda: load.request(connection, "GET", path, None, headers), options.repeats)

    paths = _paths(json.loads(load.request(connection, "GET", "/api/v1/findings", None, headers))["findings"][0])
    idle = {path: timings(path) for path in paths}
    print(f"  {'ms':60} first median   P95  median and P95 at {ingest.SUSTAINED:,} calls a second")
    with ingest.steady_traffic(server):
        for path, alone in idle.items():
            print(f"  {path[:60]:60}", *(f"{taken:5.0f}" for taken in (*alone, *timings(path)[1:])), flush=True)


def _paths(finding):
    prompt = urlencode({"prompt": finding["prompt"]})
    pages = [
        *("", "?range=30d", "?range=all", f"?range=all&{prompt}", "deploys", "deploys?range=all", "compare"),
        *(
            "findings",
            f"findings/{finding['id']}",
            "advice",
            "prompts",
            f"prompt?{prompt}",
            "tasks",
            "health",
            "prices",
            "reports",
        ),
    ]
    endpoints = [
        *(
            "summary",
            "summary?group_by=prompt",
            "summary?group_by=tenant",
            "series?range=30d",
            "series?range=7d&interval=hour",
        ),
        *("findings", "advice", f"deploys/{finding['deploy']}/verdict"),
    ]
    return [*(f"/p/shop/{page}" for page in pages), *(f"/api/v1/{name}" for name in endpoints), "/metrics"]


def mlflow_series(options):
    batches = Batches(days=30)
    with scratch(options.postgres) as place, Mlflow(*place, options.mlflow) as server:
        sent = 0
        while sent * SPANS < MLFLOW_SPANS:
            sent += load.post_for(5, server.url, "/v1/traces", server.otlp, batches, first=sent)[0]
        assert json.loads(server.cost_series())["data_points"]
        _, median, p95 = load.milliseconds(server.cost_series, options.repeats)
        print(f"  30-day cost series on {server.stored():,} spans: {median:.0f} ms (median), {p95:.0f} ms (P95)")
