"""Reads the CACHEWATCH_ variables, and refuses a bad value with a message that names it."""

import os
import re
import secrets
import tempfile
from contextlib import suppress
from email.utils import formataddr, parseaddr
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured

SHORTEST_SECRET = 32
PUBLISHED_PRICES = "https://genai-prices.pydantic.dev/v1/prices"
_MAIL_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtp+tls": 587, "smtps": 465, "smtp+ssl": 465}
_ADDRESS = re.compile(r"[\w.+-]+@[\w.-]+", re.ASCII)


class BadSetting(ImproperlyConfigured):
    def __init__(self, name: str, problem: str) -> None:
        super().__init__(f"CACHEWATCH_{name} {problem}")


class MailServer(NamedTuple):
    host: str = ""
    port: int = 25
    user: str = ""
    password: str = ""
    starttls: bool = False
    tls: bool = False


def text(name: str) -> str:
    return os.environ.get(f"CACHEWATCH_{name}", "").strip()


def data_dir() -> Path:
    folder = Path(text("DATA_DIR") or platformdirs.user_data_path("cachewatch", appauthor=False)).expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise BadSetting("DATA_DIR", f"must be a folder, and {folder} cannot be made: {error.strerror}.") from None
    if not os.access(folder, os.W_OK):
        raise BadSetting("DATA_DIR", f"must be writable, and {folder} is not.")
    return folder


def secret_key(folder: Path) -> str:
    if given := text("SECRET_KEY"):
        if len(given) < SHORTEST_SECRET:
            raise BadSetting("SECRET_KEY", f"must have at least {SHORTEST_SECRET} characters.")
        return given
    path = folder / "secret-key"
    if not path.exists():
        # A link appears whole or not at all, so processes that start together agree on one secret.
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    stored = path.read_text().strip()
    if len(stored) < SHORTEST_SECRET:
        raise ImproperlyConfigured(f"{path} is damaged. Delete it to get a new secret, which signs everyone out.")
    return stored


def database(folder: Path) -> dict[str, Any]:
    persistent = {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
    if url := _url("DATABASE_URL", ("postgres", "postgresql"), "postgres://user:password@host:5432/name"):
        if not url.path.strip("/"):
            raise BadSetting("DATABASE_URL", "must end with the database's name.")
        config: dict[str, Any] = environ.Env.db_url_config(text("DATABASE_URL"))
        # A server that vanishes without closing its connections must not hold a request for hours.
        limits = {"connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}
        return persistent | config | {"OPTIONS": limits | config.get("OPTIONS", {})}
    return persistent | {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": folder / "cachewatch.sqlite3",
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        },
    }


def broker_url() -> str:
    url = _url("BROKER_URL", ("redis", "rediss", "memory"), "redis://host:6379/0")
    if url and url.path.strip("/") and not url.path.strip("/").isdecimal():
        raise BadSetting("BROKER_URL", "must end with a database number, as in redis://host:6379/0.")
    return text("BROKER_URL") or "memory://localhost"


def base_url() -> SplitResult | None:
    url = _url("BASE_URL", ("http", "https"), "https://cachewatch.example.com")
    if url and (not url.hostname or url.path.strip("/") or url.query or url.fragment or url.username):
        raise BadSetting("BASE_URL", "must be a scheme and a host with no path, as in https://cachewatch.example.com.")
    return url


def require_shared() -> None:
    """Separate processes have only the database, the broker and their settings in common."""
    needs = {
        "DATABASE_URL": "PostgreSQL, since machines cannot share SQLite",
        "BROKER_URL": "Redis or Valkey, since processes cannot share a broker in memory",
        "SECRET_KEY": "one secret for all, so that each accepts the others' sessions and links",
        "BASE_URL": "the public address, for links in pages, emails and alerts",
    }
    missing = [name for name in needs if not text(name) or (name == "BROKER_URL" and text(name).startswith("memory:"))]
    if missing:
        lines = "".join(f"\n  CACHEWATCH_{name}: {needs[name]}" for name in missing)
        raise ImproperlyConfigured(f"Separate processes need these settings. `cachewatch serve` needs none.{lines}")


def prices_url() -> str:
    choice = text("PRICE_UPDATES")
    if choice.lower() in ("", "off", "on"):
        return PUBLISHED_PRICES if choice.lower() == "on" else ""
    _url("PRICE_UPDATES", ("http", "https"), "on, off, or the https:// address of a copy of the table")
    return choice


def mail_server() -> MailServer:
    example = "smtp://host:25, smtp+starttls://user:password@host:587 or smtps://user:password@host:465"
    if not (url := _url("EMAIL_URL", tuple(_MAIL_PORTS), example)):
        return MailServer()
    if not url.hostname or url.path.strip("/") or url.query or url.fragment:
        raise BadSetting("EMAIL_URL", f"must look like {example}, with any / ? or # in the password percent-encoded.")
    user, password = unquote(url.username or ""), unquote(url.password or "")
    if bool(user) != bool(password) or not (user + password).isascii():
        raise BadSetting("EMAIL_URL", "must have both a user and a password, in ASCII, or neither.")
    tls = url.scheme in ("smtps", "smtp+ssl")
    # A password never leaves the machine in the clear.
    exposed = bool(password) and url.hostname not in ("localhost", "127.0.0.1", "::1")
    starttls = not tls and (url.scheme != "smtp" or exposed)
    return MailServer(url.hostname, url.port or _MAIL_PORTS[url.scheme], user, password, starttls, tls)


def mail_sender() -> str:
    if given := text("EMAIL_FROM"):
        name, address = parseaddr(given)
        if not (given.isprintable() and _ADDRESS.fullmatch(address)):
            raise BadSetting("EMAIL_FROM", "must look like costs@example.com or Cachewatch <costs@example.com>.")
        return formataddr((name or "Cachewatch", address))
    site = base_url()
    guesses = (mail_server().user, f"cachewatch@{site.hostname if site else ''}", "cachewatch@localhost")
    return formataddr(("Cachewatch", next(filter(_ADDRESS.fullmatch, guesses))))


def private_destinations() -> list[IPv4Network | IPv6Network]:
    choice = text("PRIVATE_DESTINATIONS").lower()
    return _networks("PRIVATE_DESTINATIONS", {"off": "", "on": "0.0.0.0/0 ::/0"}.get(choice, choice), "on, off, or ")


def trusted_proxies() -> list[IPv4Network | IPv6Network]:
    return _networks("TRUSTED_PROXIES", text("TRUSTED_PROXIES"))


def _networks(name: str, listed: str, other_choices: str = "") -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(network, strict=False) for network in listed.replace(",", " ").split()]
    except ValueError:
        raise BadSetting(name, f"must be {other_choices}networks such as 10.0.0.0/8, ::1.") from None


def allowed_hosts() -> list[str]:
    hosts = text("ALLOWED_HOSTS").replace(",", " ").split()
    if any("/" in host or (":" in host and not host.endswith("]")) for host in hosts):
        raise BadSetting("ALLOWED_HOSTS", "must be host names with no scheme or port, separated by commas.")
    return hosts


def bracketed(host: str) -> str:
    """A host as a URL spells it."""
    return f"[{host}]" if ":" in host else host


def _url(name: str, schemes: tuple[str, ...], example: str) -> SplitResult | None:
    """The message leaves the value out, since it may hold a password."""
    if not (value := text(name)):
        return None
    with suppress(ValueError):
        url = urlsplit(value)
        if url.scheme in schemes and "://" in value and url.port != 0:
            return url
    raise BadSetting(name, f"must look like {example}.")
