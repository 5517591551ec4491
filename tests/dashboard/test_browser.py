from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from cachewatch.simulator import DAY, Deploy, Fault, Prompt, Story, chat

PASSWORD = "a long enough phrase"
GUILTY = "<a href='/'>v3</a>"
CHARTED_CALLS = "n => document.querySelector('#chart').data?.[0].y.reduce((a, b) => a + b, 0) === n"


def sign_up_and_in(page, server):
    page.goto(server.setup_link)
    page.get_by_label("Username").fill("owner")
    page.get_by_label("Email address").fill("owner@example.com")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password again").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()
    page.locator(".account summary").click()
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Username").fill("owner")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()


@pytest.mark.any_database
def test_from_sign_in_to_the_guilty_deploy(server, browser):
    page, complaints = browser.new_page(), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    expect.set_options(timeout=20_000)
    sign_up_and_in(page, server)
    page.get_by_role("button", name="Make an ingest key").click()
    key = page.locator("#key").inner_text()

    # The guide turns into the overview.
    server.post([{"model": "claude-sonnet-4-6", "tokens": {"uncached": 100, "cache_read": 9900}}], key)
    expect(page.locator("#tile-hit_rate")).to_contain_text("99.0%")
    page.locator("#tile-calls").click()
    expect(page.locator("#chart .bars .point")).to_have_count(1)

    # New calls reach the chart without a reload.
    records = Story(
        [Prompt("support", chat, per_day=150), Prompt("search", chat, per_day=50)],
        [Deploy(1 * DAY, "v2"), Deploy(2 * DAY, GUILTY, faults={"support": Fault(volatile="call")})],
        length=3 * DAY,
        start=datetime.now(UTC) - timedelta(days=3, hours=1),
    ).records()
    calls = [record for record in records if record.get("type", "call") == "call"]
    server.post(records, key)
    expect(page.locator("#tile-calls .tile-value")).to_have_text(f"{len(calls) + 1:,}")
    assert page.evaluate(CHARTED_CALLS, len(calls) + 1)

    page.locator("#by-prompt").get_by_role("link", name="support").click()
    expect(page.locator(".chip")).to_contain_text("Prompt is support")
    supported = sum(call["prompt"] == "support" for call in calls)
    expect(page.locator("#tile-calls .tile-value")).to_have_text(f"{supported:,}")

    expect(page.locator(".finding h2")).to_contain_text([f"Release {GUILTY} broke caching for support"])
    expect(page.locator("#chart .annotation-text")).to_have_text(f"{GUILTY} broke caching")
    page.locator("#chart .subplot.xy2 .point").last.hover(force=True)
    expect(page.locator("#chart .hovertext")).to_contain_text(GUILTY)
    expect(page.locator("#chart a")).to_have_count(0)

    page.get_by_role("link", name="Remove the filter on prompt").click()
    expect(page.locator(".chip")).to_have_count(0)
    page.set_viewport_size({"width": 360, "height": 700})
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert complaints == []
