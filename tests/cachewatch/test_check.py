import json
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.dashboard.releases import run

PASS = json.dumps({"verdict": "pass", "explanation": "\x1b[2J", "prompts": [], "url": "u"})


@pytest.fixture
def scripted(installation):
    """A server that gives `answers` in turn and notes `paths`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            mock.paths.append(self.path)
            status, body = mock.answers.pop(0)
            if status:
                self.send_response(status)
                self.send_header("Location", f"{mock.url}/elsewhere")
                self.end_headers()
                self.wfile.write(body.encode())

    installation.env |= {"CACHEWATCH_KEY": "key", "no_proxy": "*"}
    with HTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.url, mock.paths = f"http://127.0.0.1:{mock.server_port}", []
        threading.Thread(target=mock.serve_forever, args=[0.01]).start()
        yield mock
        mock.shutdown()


@pytest.mark.any_database
def test_the_documented_canary_step_gates_a_release(installation, server):
    good = "web/1.2 größe 100%"
    key, read = server.key(), server.key("read")
    healthy = run("v1", 0, 60) + run("v1", 1200, 60) + run(good, 2400)
    server.post(healthy + run("bad", 4800, broken=True), key)
    step = re.search(r"```sh\n(.*?)```", (Path(__file__).parents[2] / "docs/deploy-gate.md").read_text(), re.S)[1]
    env = installation.env | {"CACHEWATCH_URL": server.url, "no_proxy": "*"}
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"

    def gate(release, key=read, wait="20"):
        own = {"RELEASE": release, "CACHEWATCH_KEY": key, "WAIT_SECONDS": wait}
        return subprocess.run(["sh", "-ec", step], env=env | own, capture_output=True, text=True, timeout=90)

    done = [gate(good), gate("bad"), gate("unseen", wait="0"), gate(good, key=key)]
    assert [each.returncode for each in done] == [0, 1, 3, 2], done
    assert "Broke caching for p." in done[1].stdout and f"{server.url}/p/shop/deploy?" in done[1].stdout
    assert "scope `read`" in done[3].stderr


def test_waiting_rides_out_an_outage_and_prints_no_control_codes(installation, scripted):
    scripted.answers = [(None, ""), (503, ""), (200, PASS)]
    assert installation.run("check", "v1", "--url", scripted.url, "--wait", 5).stdout.startswith("PASS: \\x1b[2J")


@pytest.mark.parametrize(
    ("answer", "message"),
    [((302, ""), "redirects"), ((200, "<html>"), "not Cachewatch's"), ((None, ""), "Cannot reach"), ((502, ""), "502")],
)
def test_no_verdict_exits_2_after_one_request(installation, scripted, answer, message):
    scripted.answers = [answer]
    done = installation.run("check", "v1", "--url", scripted.url, check=False)
    assert (done.returncode, len(scripted.paths)) == (2, 1) and message in done.stderr


def test_a_missing_key_and_a_bad_address_exit_2(installation):
    assert "CACHEWATCH_KEY" in installation.run("check", "v1", "--url", "nowhere", check=False).stderr
    installation.env["CACHEWATCH_KEY"] = "key"
    done = installation.run("check", "v1", "--url", "nowhere", check=False)
    assert done.returncode == 2 and "--url must" in done.stderr


def test_the_command_line_starts_without_django():
    probe = "import sys, cachewatch.cli; sys.exit('django' in sys.modules or 'polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", probe]).returncode == 0
