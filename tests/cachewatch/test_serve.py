import json
import shutil
import subprocess
import sys
from pathlib import Path


def test_the_only_server_on_a_folder_takes_calls_until_the_key_is_revoked(installation, server):
    key, call = server.key(), {"model": "gpt-4.1", "tokens": {"uncached": 9}}
    server.post([call], key)
    assert server.settled_summary(server.key("read"))["totals"]["calls"] == 1
    assert "Another `cachewatch serve` is running" in installation.run("serve", "--port", 0, check=False).stderr
    installation.run("key", "revoke", 1)
    assert server.request("/api/v1/calls", call, key).status == 401
    server.process.terminate()
    assert server.process.wait(30) == 0


def test_a_bad_setting_is_named(installation):
    installation.env["CACHEWATCH_BASE_URL"] = "example.com"
    assert installation.run("serve", "--port", 0, check=False).stderr.startswith("Error: CACHEWATCH_BASE_URL must")


def test_an_installed_wheel_serves_pages_and_static_files(installation, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[2], check=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    installation.env["PYTHONPATH"] = str(tmp_path / "site")
    server = installation.serve()
    page = server.request(server.setup_link.removeprefix(server.url)).read().decode()
    sheet = server.request("/static/" + page.split('"/static/')[1].split('"')[0], headers={"Accept-Encoding": "gzip"})
    assert sheet.status == 200 and "immutable" in sheet.headers["Cache-Control"]
    assert str(tmp_path / "site") in (installation.data_dir / "collected-static.stamp").read_text()
    assert json.load(server.request("/healthz")) == {"database": "ok", "jobs": "ok"}
    assert server.request("/api/schema").status == 200
