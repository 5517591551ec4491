import re
import subprocess

import pytest

from tests.mailbox import text_of
from tests.processes import wait_for


@pytest.mark.any_database
def test_an_owner_who_forgets_the_password_gets_back_in_by_mail_link_or_prompt(installation, smtp, browser):
    installation.env["CACHEWATCH_EMAIL_URL"] = smtp.url
    server, page = installation.serve(), browser.new_page()

    def submit(address, **fields):
        page.context.clear_cookies()
        page.goto(address)
        for name, value in fields.items():
            page.fill(f"[name={name}]", value)
        with page.expect_navigation():
            page.click("main .primary")
        return page.url.removeprefix(server.url)

    def choose(link, password):
        return submit(link, new_password1=password, new_password2=password)

    def prompt(password):
        command, typed = [*installation.command, "user", "reset-password", "first"], f"{password}\n" * 2
        # Without a terminal, the prompt reads standard input.
        return subprocess.run(
            command, env=installation.env, input=typed, text=True, capture_output=True, start_new_session=True
        )

    forgotten = "a forgotten phrase"
    submit(server.setup_link, username="first", email="first@example.com", password1=forgotten, password2=forgotten)
    assert re.search(r"first +first@example.com +all \(owner\)", installation.run("user", "list").stdout)

    submit(f"{server.url}/password", email="first@example.com")
    [message] = wait_for(lambda: smtp.messages)
    assert choose(re.search(r"http\S+", text_of(message))[0], "a mailed phrase") == "/p/my-app/"

    installation.env["CACHEWATCH_BASE_URL"] = server.url
    link = installation.run("user", "reset-password", "first", "--link").stdout.strip()
    assert choose(link, "a linked phrase") == "/p/my-app/"

    assert "too short" in prompt("short").stderr
    assert prompt("a prompted phrase").returncode == 0
    assert submit(f"{server.url}/sign-in", username="first", password="a prompted phrase") == "/p/my-app/"
    assert "no account named 'x'" in installation.run("user", "reset-password", "x", check=False).stderr
