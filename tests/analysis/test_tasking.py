from dashboard.queries import Query
from tests.feeding import call, feed, moment

MONTH = 30 * 86_400
DOLLAR = {"output": 1000, "cost_usd": 1}


def end(seconds, task, outcome):
    return {"type": "task", "task": task, "outcome": outcome, "timestamp": moment(seconds).isoformat()}


def per_task(figures):
    return figures["tasks_completed"], figures["cost_per_completed_task_usd"]


def test_failed_and_unfinished_tasks_are_paid_for_by_completed_ones(project):
    calls = [
        call(task="a", task_outcome="completed", **DOLLAR),
        call(task="b", **DOLLAR),
        call(task="c", **DOLLAR),
        call(**DOLLAR),
    ]
    totals = feed(project, [end(5, "b", "failed"), *calls]).totals()
    assert (per_task(totals), totals["failed_tasks_cost_usd"], totals["unfinished_tasks_cost_usd"]) == ((1, 3), 1, 1)


def test_the_latest_outcome_stands_whenever_it_arrives(project):
    feed(project, [end(60, "a", "completed")])
    assert per_task(
        feed(project, [call(task="a", task_outcome="failed", **DOLLAR), end(30, "a", "failed")]).totals()
    ) == (1, 1)
    assert per_task(feed(project, [end(MONTH, "a", "failed")]).totals()) == (0, None)


def test_a_task_moves_whole_to_the_time_of_its_last_call(project):
    feed(project, [call(task="a", task_outcome="completed", **DOLLAR)])
    feed(project, [call(MONTH, task="a", **DOLLAR)])
    assert per_task(Query(project, end=moment(MONTH)).totals()) == (0, None)
    assert per_task(Query(project, start=moment(MONTH)).totals()) == (1, 2)


def test_a_filter_or_group_takes_in_each_matching_task_whole(project):
    calls = [
        call(task="a", prompt="plan", route="/x", **DOLLAR),
        call(task="a", prompt="act", route="/y", task_outcome="completed", **DOLLAR),
        call(task="b", prompt="act", route="/x", task_outcome="completed", **DOLLAR),
    ]
    groups = feed(project, calls).groups(["prompt"])
    assert {group["labels"]["prompt"]: per_task(group) for group in groups} == {"plan": (1, 2), "act": (2, 1.5)}
    assert per_task(Query(project, filters={"prompt": ["act"], "route": ["/x"]}).totals()) == (1, 1)


def test_unpriced_tasks_have_no_cost(project):
    assert per_task(feed(project, [call(task="a", task_outcome="completed", model="new", output=5)]).totals()) == (
        1,
        None,
    )
