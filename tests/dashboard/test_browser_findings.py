from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from cachewatch.simulator import DAY, Deploy, Fault, Prompt, Story, chat
from tests.dashboard.test_browser import GUILTY, sign_up_and_in


@pytest.mark.any_database
def test_from_the_overview_to_a_finding_to_the_turn_that_broke(server, browser):
    page, complaints = browser.new_page(viewport={"width": 360, "height": 700}), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    expect.set_options(timeout=20_000)
    sign_up_and_in(page, server)
    page.get_by_role("button", name="Make an ingest key").click()
    story = Story(
        [Prompt("support", chat, per_day=100)],
        [Deploy(1 * DAY, GUILTY, faults={"support": Fault(volatile="call")})],
        length=2 * DAY,
        start=datetime.now(UTC) - timedelta(days=2, hours=1),
    )
    server.post(story.records(), page.locator("#key").inner_text())

    page.get_by_role("link", name=f"Release {GUILTY} broke caching").click()
    expect(page.locator("#chart .annotation-text")).to_have_text(f"{GUILTY} went out")
    page.get_by_text("Mark as expected").click()
    page.get_by_label("Note").fill("Agreed")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("button", name="Save").click()
    expect(page.locator("form.notice")).to_contain_text("Agreed")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".badge.bad")).to_have_text("Ongoing")

    page.locator(".examples a").first.click()
    page.locator("a[href^='#call-']").click()
    expect(page.locator(".turn.broken:target")).to_contain_text("Invalidated")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert complaints == []
