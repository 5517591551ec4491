from django import template

from dashboard import assets, formats

register = template.Library()

for formatter in (formats.count, formats.money, formats.percent, formats.duration, formats.moment, formats.label_name):
    register.filter(formatter)
register.filter(formats.pause)
register.simple_tag(assets.inline_style_ids, name="plotly_style_ids")
