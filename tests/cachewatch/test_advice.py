import json

import pytest

from cachewatch.simulator import DAY, HOUR, Build, Deploy, Prompt, Story, approvals
from dashboard.api import advice_schema
from ingest.keys import create_key
from tests.feeding import feed


@pytest.mark.any_database
def test_the_api_and_analyze_give_the_same_rows(project, client, installation, tmp_path):
    prompts = [Prompt("refunds", approvals, 60), Prompt("claims", approvals, 60)]
    records = Story(prompts, [Deploy(2 * DAY, "v2", edits={"claims": Build(ttl=HOUR)})], 4 * DAY).records()
    feed(project, records)
    answer = client.get("/api/v1/advice", headers={"Authorization": f"Bearer {create_key(project, 'read')}"}).json()
    path = tmp_path / "calls.jsonl"
    path.write_text("\n".join(map(json.dumps, records)))

    analysed = json.loads(installation.run("analyze", "--json", path).stdout)
    assert answer == {name: analysed[name] for name in answer}
    assert [answer[name][0]["prompt"] for name in ("advice", "realised")] == ["refunds", "claims"]
    for name, rows in advice_schema.Advice().fields.items():
        assert set(answer[name][0]) == set(rows.child.fields)
    assert "Use the long lifetime for refunds: about $" in installation.run("analyze", path).stdout
