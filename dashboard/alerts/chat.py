"""Slack and the other services that Apprise reaches over HTTP."""

import logging
import sys
from urllib.parse import parse_qs

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, NotifyType

from dashboard.alerts import guard
from dashboard.alerts.messages import Message, inert
from dashboard.alerts.models import Event
from dashboard.mail import PermanentFailure

# Apprise's warnings quote URLs and answers.
logging.getLogger("apprise").propagate = False

# These use `requests`, but also a key file, a local printer or a socket of their own.
_NOT_ONLY_HTTP = {"NotifyCUPS", "NotifyFCM", "NotifyIPP", "NotifyNostr", "NotifyVapid"}
_FILE_OPTIONS = {"template", "keyfile", "subfile", "attach"}
_TONES: dict[str, NotifyType] = {
    Event.OPENED: NotifyType.FAILURE,
    Event.BUDGET: NotifyType.WARNING,
    Event.SILENT: NotifyType.WARNING,
    Event.ENDED: NotifyType.SUCCESS,
    Event.RESUMED: NotifyType.SUCCESS,
}


def service(url: str) -> NotifyBase:
    if options := _FILE_OPTIONS & {name.strip().lower() for name in parse_qs(url.partition("?")[2].replace(";", "&"))}:
        raise PermanentFailure(f"The option “{min(options)}” can read files, and is not allowed.")
    asset = AppriseAsset(
        app_id="Cachewatch", app_desc="Cachewatch", image_url_mask="", image_url_logo="", allow_path=[]
    )
    try:
        found = Apprise.instantiate(url, asset)
    except Exception:  # a plugin's parser can raise anything, with the URL in its message
        found = None
    if found is None:
        raise PermanentFailure("Apprise cannot read this URL. Paste the service's webhook URL, or an Apprise URL.")
    if not speaks_only_http(type(found)):
        raise PermanentFailure(f"{found.service_name} is not allowed: only services that use HTTP alone are.")
    return found


def speaks_only_http(kind: type) -> bool:
    uses_requests = any(hasattr(sys.modules[each.__module__], "requests") for each in kind.__mro__)
    return uses_requests and kind.__name__ not in _NOT_ONLY_HTTP


def send(url: str, event: str, message: Message) -> None:
    target = service(url)
    with guard.guarded() as trip:
        if not target.notify(
            title=inert(message.title),
            body=message.chat_text,
            notify_type=_TONES.get(event, NotifyType.INFO),
            body_format=NotifyFormat.TEXT,
        ):
            raise trip.failure
