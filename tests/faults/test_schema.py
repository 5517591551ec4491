"""Schemathesis against a real server. FUZZ_SEED and FUZZ_EXAMPLES give another or a longer run."""

import os
import subprocess
import sys

import pytest

from tests.faults.sending import Keys, Sender

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.any_database
def test_every_answer_is_one_that_the_schema_describes(installation, server):
    sender = Sender(server, Keys.made_in(installation))
    sender.send_the_rest()
    sender.settle()
    for method, key in (("GET", sender.read_key), ("POST", sender.ingest_key)):
        options = {
            "--include-method": method,
            "--header": f"Authorization: Bearer {key}",
            "--checks": CHECKS,
            "--phases": "examples,fuzzing",
            "--seed": os.environ.get("FUZZ_SEED", "0"),
            "--max-examples": os.environ.get("FUZZ_EXAMPLES", "10"),
            "--generation-database": "none",
            "--suppress-health-check": "all",
            "--request-timeout": "90",
            "--max-redirects": "0",
        }
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/api/schema"]
        command += [f"{name}={value}" for name, value in options.items()]
        env = os.environ | {"no_proxy": "127.0.0.1"}
        done = subprocess.run(command, cwd=installation.folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0 and "passed" in done.stdout, done.stdout + done.stderr
    sender.settle()
    assert "Traceback" not in server.output
