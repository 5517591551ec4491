from tests.feeding import call, feed, judged, moment


def deploy(seconds, **names):
    return {"type": "deploy", "timestamp": moment(seconds).isoformat(), **names}


def test_a_call_takes_the_latest_deploy_for_its_place(project):
    deploys = [
        deploy(10, release="everywhere"),
        deploy(20, release="api-only", service="api"),
        deploy(20, release="elsewhere", environment="staging"),
    ]
    calls = [call(9), call(10), call(21, service="api"), call(22, service="web"), call(23, release="own")]
    feed(project, [*deploys, *calls])
    assert judged(project)["release"].to_list() == ["", "everywhere", "api-only", "everywhere", "own"]


def test_a_late_deploy_record_relabels_calls_up_to_the_next_one(project):
    week = 7 * 86_400
    feed(project, [call(0), call(week), call(2 * week), deploy(2 * week - 5, release="b")])
    feed(project, [deploy(-5, release="a")])
    assert judged(project)["release"].to_list() == ["a", "a", "b"]


def test_a_prompt_edit_gives_that_prompts_calls_their_version(project):
    feed(project, [deploy(0, prompt="p", prompt_version="v2"), call(5), call(6, prompt="q")])
    assert judged(project).select("release", "prompt_version").rows() == [("", "v2"), ("", "")]
