import os
import time
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import click

EXIT_CODES = {"pass": 0, "fail": 1, "too_early": 3}
POLL_SECONDS = 5
TIMEOUT_SECONDS = 30
_PROMPTS_SHOWN = 20


class Trouble(click.ClickException):
    """No verdict was had. Click's own exit code, 1, would read as a failed deploy."""

    exit_code = 2

    def format_message(self) -> str:
        from cachewatch.cli.terminal import printable

        return printable(self.message)


class Outage(Trouble):
    """Asking again may help."""


@click.command()
@click.argument("name")
@click.option("--url", required=True, metavar="URL", help="The server's address.")
@click.option("--environment", metavar="E", help="Needed if the name went out in several.")
@click.option("--service", metavar="S", help="Needed if the name went out in several.")
@click.option("--prompt", metavar="P", help="Judge this prompt alone.")
@click.option("--wait", type=click.IntRange(0), default=0, metavar="SECONDS", help="Keep asking while it is too early.")
def check(name: str, url: str, wait: int, **place: str | None) -> None:
    """Ask whether a release or prompt version broke caching, with a read key in CACHEWATCH_KEY.

    Exits 0 for pass, 1 for fail, 3 for too early, and 2 if it could not ask.
    """
    key = os.environ.get("CACHEWATCH_KEY", "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise Trouble("Set CACHEWATCH_KEY to a read key, from `cachewatch key create --project NAME --scope read`.")
    try:
        answer = _poll(_address(url, name, place), key, wait)
    except KeyboardInterrupt:
        raise Trouble("Stopped before there was a verdict.") from None
    _show(answer)
    raise SystemExit(EXIT_CODES[answer["verdict"]])


def _address(url: str, name: str, place: dict[str, str | None]) -> str:
    if not name.strip():
        raise Trouble("The deploy's name is empty.")
    try:
        site = urlsplit(url.strip())
        usable = site.scheme in ("http", "https") and site.hostname and site.port != 0 and not site.username
    except ValueError:
        usable = False
    if not usable:
        raise Trouble("--url must be an address such as https://cachewatch.example.com.")
    path = f"{site.path.rstrip('/')}/api/v1/deploys/{quote(os.fsencode(name), safe='')}/verdict"
    query = urlencode({label: os.fsencode(value) for label, value in place.items() if value is not None})
    return site._replace(path=path, query=query, fragment="").geturl()


def _poll(address: str, key: str, wait: int) -> dict[str, Any]:
    deadline, said = time.monotonic() + wait, ""
    while True:
        try:
            answer = _ask(address, key)
            if answer["verdict"] != "too_early" or time.monotonic() >= deadline:
                return answer
            news = answer["explanation"]
        except Outage as outage:
            if time.monotonic() >= deadline:
                raise
            news = outage.message
        if news != said:
            _say(f"Waiting. {news}", err=True)
        said = news
        time.sleep(max(0, min(POLL_SECONDS, wait / 10, deadline - time.monotonic())))


def _ask(address: str, key: str) -> dict[str, Any]:
    status, body, location = _get(address, key)
    if status == 200 and body.get("verdict") in list(EXIT_CODES) and {"explanation", "prompts", "url"} <= set(body):
        return body
    if status >= 500 or status in (408, 429):
        raise Outage(f"The server answered with status {status}.")
    if 300 <= status < 400:
        raise Trouble(f"The server redirects to {location}. The key is not sent on: give the final address as --url.")
    if "choices" in body:
        raise Trouble(f"{body.get('detail')} Use --{body.get('parameter')}.")
    raise Trouble(str(body.get("detail") or f"The answer (status {status}) is not Cachewatch's. Check --url."))


def _get(address: str, key: str) -> tuple[int, dict[str, Any], str | None]:
    import json
    from http.client import HTTPException
    from urllib import request

    # With no handler for errors or redirects, every answer comes back as it is.
    opener = request.OpenerDirector()
    for handler in (request.ProxyHandler(), request.HTTPHandler(), request.HTTPSHandler()):
        opener.add_handler(handler)
    headers = {"Authorization": f"Bearer {key}", "Accept": "application/json", "User-Agent": "cachewatch-check"}
    try:
        with opener.open(request.Request(address, headers=headers), timeout=TIMEOUT_SECONDS) as response:
            content = response.read()
    except (OSError, HTTPException, UnicodeError) as error:
        raise Outage(f"Cannot reach {urlsplit(address).netloc}: {getattr(error, 'reason', error)}") from None
    try:
        body = json.loads(content)
    except ValueError:
        body = {}
    return response.status, body if isinstance(body, dict) else {}, response.headers["Location"]


def _show(answer: dict[str, Any]) -> None:
    _say(f"{answer['verdict'].replace('_', ' ').upper()}: {answer['explanation']}")
    for each in answer["prompts"][:_PROMPTS_SHOWN]:
        _say(f"  {each['verdict'].replace('_', ' '):9}  {each['prompt'] or '(no prompt)'}: {each['explanation']}")
    if more := answer["prompts"][_PROMPTS_SHOWN:]:
        _say(f"  and {len(more)} more")
    _say(answer["url"])


def _say(text: str, err: bool = False) -> None:
    from cachewatch.cli.terminal import printable

    click.echo(printable(text), err=err)
