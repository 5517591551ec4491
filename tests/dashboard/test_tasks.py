import random
from math import ceil

import pytest

from dashboard.queries import Query
from tests.feeding import call, feed, moment

OUTPUT_PRICE = 15e-6


@pytest.fixture
def get(signed_in):
    return lambda **parameters: signed_in.get("/p/shop/tasks", parameters)


def test_figures_are_the_apis_and_the_costliest_are_exact_under_any_range_and_filter(project, get):
    rng, records, tasks = random.Random(6), [], []
    for number, tokens in enumerate(rng.sample(range(100, 90_000), 400)):
        at, prompts = rng.uniform(0, 12 * 86400), rng.sample("pqr", 2)
        outcome = rng.choice(["completed", "completed", "failed", None])
        labels = {"task": f"t{number}", "release": f"r{int(at // 200_000)}"}
        records += [
            call(at - 3000, output=tokens, prompt=prompts[0], **labels),
            call(at, output=tokens, prompt=prompts[1], task_outcome=outcome, **labels),
        ]
        tasks.append((2 * tokens * OUTPUT_PRICE, labels["task"], at, sorted(prompts), outcome))
    feed(project, records)
    for filters in ({}, {"prompt": ["p"]}, {"prompt": ["q"]}, {"prompt": ["q", "r"]}):
        start, end = rng.randrange(4 * 86400), rng.randrange(8 * 86400, 12 * 86400)
        page = get(**{"from": moment(start).isoformat(), "to": moment(end).isoformat()}, **filters).context
        query = Query(project, moment(start), moment(end), filters)
        names = [name for name in query.totals() if "task" in name]

        def picked(row, names=names):
            return [row[name] for name in names]

        assert picked(page["totals"]) == picked(query.totals())
        assert {row["name"]: picked(row) for row in page["versions"]} == {
            row["labels"]["release"]: picked(row) for row in query.groups(["release"]) if row["tasks"]
        }
        line, dots = page["chart"]["data"][1:3]
        daily = [row["cost_per_completed_task_usd"] for row in query.series("day")]
        assert sorted(filter(None, [*line["y"], *dots["y"]])) == sorted(filter(None, daily))

        due = sorted(
            each for each in tasks if start <= each[2] < end and set(each[3]) & {*filters.get("prompt", "pqr")}
        )
        assert [(row["task"], row["prompts"], row["outcome"], row["calls"]) for row in page["costliest"]] == [
            (name, prompts, outcome or "unfinished", 2) for _, name, _, prompts, outcome in due[::-1][:20]
        ]
        costs = [each[0] for each in due if each[4] == "completed"]
        for rank in (50, 95):
            assert page["totals"][f"p{rank}_usd"] == pytest.approx(costs[ceil(len(costs) * rank / 100) - 1], rel=0.01)


def test_without_tasks_the_page_says_how_to_tag_them(project, get):
    feed(project, [call(read=5000)])
    assert "task_outcome" in get().text
    assert "No tasks in this range" in get(to="2020-01-01").text
    assert get(csv="costliest-tasks").text.count("\n") == 1


def test_an_unknown_cost_is_not_zero_and_a_free_task_is(project, get):
    done = {"task_outcome": "completed"}
    feed(project, [call(output=9, model="house", task="a", **done), call(1, prompt="free", task="b", **done)])
    page = get(model="house")
    assert page.context["totals"]["p50_usd"] is page.context["totals"]["cost_per_completed_task_usd"] is None
    assert "leave out 1 task" in page.text
    assert get(prompt="free").context["totals"]["p95_usd"] == 0


def test_tasks_that_never_end_get_a_hint_and_their_names_stay_text(project, get):
    feed(project, [call(output=9, task="=<b>", prompt_version="v1")])
    page = get()
    assert "No task here has completed" in page.text and "<b>" not in page.text
    assert '"\'=<b>","unfinished"' in get(csv="costliest-tasks").text
    assert '"p","v1",1,0,0' in get(csv="task-versions").text
