from django import template
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from dashboard import wording
from dashboard.advice.rows import anchor, saving_range

register = template.Library()

register.filter(wording.advice_title)
register.filter(saving_range)
register.filter("advice_anchor", anchor)


@register.filter
def action_title(action: str) -> str:
    return wording.ACTIONS[action]


@register.filter
def with_code(text: str) -> SafeString:
    """What stands between backticks becomes code. All of it stays text."""
    pieces = text.split("`")
    if len(pieces) % 2 == 0:
        pieces[-2:] = ["`".join(pieces[-2:])]
    pairs = format_html_join("", "{}<code>{}</code>", zip(pieces[::2], pieces[1::2], strict=False))
    return pairs + format_html_join("", "{}", [pieces[-1:]])
