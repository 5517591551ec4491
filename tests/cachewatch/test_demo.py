import pytest

from cachewatch.simulator.demo import GUILTY_RELEASE


@pytest.mark.any_database
def test_the_printed_link_opens_on_the_guilty_deploy(installation, browser):
    page = browser.new_page()
    page.goto(installation.serve(command="demo").setup_link)
    assert f"{GUILTY_RELEASE} broke" in page.inner_text("body")
    assert "What changes is the system prompt" in page.inner_text("#findings")
    page.get_by_role("link", name="All advice").click()
    assert "refund-agent" in page.inner_text("#followed")
    assert page.locator(".card > .advice").count() >= 3
    assert not installation.data_dir.exists()
