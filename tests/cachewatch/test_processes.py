import json
import os
import re
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from cachewatch.simulator import DAY, Deploy, Fault, Prompt, Story, agent, chat

# Notes which process wrote each block and each table of figures.
WITNESS = """
CREATE TABLE writers (name text);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO writers VALUES (current_setting('application_name')); RETURN NULL; END $$;
CREATE TRIGGER note AFTER INSERT ON ingest_block FOR EACH ROW EXECUTE FUNCTION note();
CREATE TRIGGER note AFTER INSERT ON analysis_sheet FOR EACH ROW EXECUTE FUNCTION note();
"""


def comparable(findings):
    """Without ids, which depend on what was first seen, and without the last digits of sums of floats."""
    return [
        {name: round(value, 6) if isinstance(value, float) else value for name, value in found.items() if name != "id"}
        for found in findings
    ]


@pytest.mark.postgresql
@pytest.mark.skipif(not os.environ.get("CACHEWATCH_BROKER_URL"), reason="needs Redis")
def test_two_webs_and_two_workers_share_a_project_and_agree_with_analyze(installation, tmp_path):
    prompts = [Prompt("support", chat, per_day=150), Prompt("coder", agent, per_day=20)]
    deploys = [Deploy(1 * DAY, "fine"), Deploy(2 * DAY, "guilty", faults={"support": Fault(volatile="call")})]
    records = Story(prompts, deploys, length=3 * DAY).records()
    (path := tmp_path / "records.jsonl").write_text("\n".join(map(json.dumps, records)))

    with ThreadPoolExecutor() as pool, psycopg.connect(installation.env["CACHEWATCH_DATABASE_URL"]) as database:
        analysis = pool.submit(installation.run, "analyze", "--json", "--group-by", "prompt", path)
        database.autocommit = True
        installation.run("migrate")
        database.execute(WITNESS)
        keys = pool.map(installation.key, ["ingest", "read"])
        starting = [pool.submit(start) for start in (installation.web, installation.web, installation.beat)]
        for name in ("first", "second"):
            installation.env = installation.env | {"PGAPPNAME": name}
            installation.worker()
        webs, (ingest, read) = [each.result() for each in starting][:2], keys
        assert webs[0].setup_link.startswith("http://localhost/") and webs[0].setup_link == webs[1].setup_link

        for part in range(0, 8, 2):
            list(pool.map(lambda web, share: web.post(records[share::8], ingest), webs, [part, part + 1]))
            webs[0].settled_summary(read)
        assert {name for (name,) in database.execute("SELECT name FROM writers")} == {"first", "second"}

    expected = json.loads(analysis.result().stdout)
    assert [finding["deploy"] for finding in expected["findings"]] == ["guilty"]
    for web in webs:
        summary = json.load(web.request("/api/v1/summary?group_by=prompt", key=read))
        assert (summary["totals"], summary["groups"]) == (expected["totals"], expected["groups"])
        findings = json.load(web.request("/api/v1/findings", key=read))["findings"]
        assert comparable(findings) == comparable(expected["findings"])
        received = re.search(r"received_calls_total{.*} (\S+)", web.request("/metrics", key=read).read().decode())
        assert float(received[1]) == expected["totals"]["calls"]
        assert web.request("/healthz", headers={"Host": "10.1.2.3"}).status == 200


@pytest.mark.parametrize("command", ["web", "worker", "beat"])
def test_a_set_up_that_cannot_be_shared_is_refused(installation, command):
    installation.env |= {"CACHEWATCH_DATABASE_URL": "", "CACHEWATCH_BROKER_URL": "memory://localhost"}
    refusal = installation.run(command, check=False)
    assert refusal.returncode == 1
    assert re.findall(r"CACHEWATCH_(\w+):", refusal.stderr) == ["DATABASE_URL", "BROKER_URL", "SECRET_KEY", "BASE_URL"]
