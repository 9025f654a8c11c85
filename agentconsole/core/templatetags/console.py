"""The tags and filters that every page shares: `{% load console %}`."""

import re
import secrets
from typing import Any

from django import template
from django.forms import BoundField
from django.templatetags.static import static
from django.urls import NoReverseMatch, reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from agentconsole.core import clock
from agentconsole.core.display import diffs, text, times, values
from agentconsole.core.http import banners

register = template.Library()

register.filter("visible", text.visible)
register.filter("spelled", text.spelled)
register.filter("markdown", text.markdown)
register.filter("local_time", times.local_time)
register.filter("duration", times.duration)
register.filter("value", values.value)
register.filter("in_a_line", values.in_a_line)
register.filter("result_table", values.result_table)
register.filter("value_table", values.value_table)
register.filter("key_name", values.key_name)
register.filter("exact_json", values.exact_json)


@register.simple_tag
def icon(name: str, classes: str = "") -> SafeString:
    markup = '<svg class="icon {}" aria-hidden="true"><use href="{}#i-{}"/></svg>'
    return format_html(markup, classes, static("icons.svg"), name)


@register.simple_tag
def avatar(name: str, large: bool = False) -> SafeString:
    words = re.findall(r"[^\W_]+", name.partition("@")[0]) or ["?"]
    initials = words[0][0] + words[1][0] if len(words) > 1 else words[0][:2]
    markup = '<span class="avatar{}" aria-hidden="true">{}</span>'
    return format_html(markup, " avatar--lg" if large else "", initials.upper())


@register.simple_tag
def stylesheets(*names: str) -> SafeString:
    urls = ((static(f"css/{name}.css"),) for name in names)
    return format_html_join("\n", '<link rel="stylesheet" href="{}">', urls)


@register.simple_tag
def once() -> SafeString:
    """Render the key that keeps a form from acting twice. See `core/http/once.py`."""
    return format_html('<input type="hidden" name="once" value="{}">', secrets.token_urlsafe(24))


@register.simple_tag
def server_time() -> str:
    return clock.now().isoformat(timespec="milliseconds")


@register.inclusion_tag("shell/banners.html", name="banners")
def banner_lines() -> dict[str, Any]:
    return {"banners": banners.current()}


@register.inclusion_tag("shell/nav_link.html", takes_context=True)
def nav_link(
    context: template.RequestContext, name: str, label: str, symbol: str, counted: str = ""
) -> dict[str, Any]:
    try:
        url = reverse(name)
    except NoReverseMatch:
        return {}
    is_current = f"{context.request.path}/".startswith(f"{url}/")
    return {
        "url": url,
        "label": label,
        "symbol": symbol,
        "counted": counted,
        "is_current": is_current,
    }


@register.inclusion_tag("shell/field.html", name="field")
def form_field(field: BoundField) -> dict[str, Any]:
    """Render one field of a Django form, with its label, help and errors."""
    classes = f"input {field.field.widget.attrs.get('class', '')}".strip()
    return {"field": field, "control": field.as_widget(attrs={"class": classes})}


@register.inclusion_tag("values/diff.html")
def diff(before: Any, after: Any, old: str = "Proposed", new: str = "Executed") -> dict[str, Any]:
    return {"differences": list(diffs.differences(before, after)), "old": old, "new": new}


@register.inclusion_tag("shell/clash_side.html")
def clash_side(text: str | None, base: str | None) -> dict[str, Any]:
    """Render one version of a value. If it has several lines, those not in `base` are marked."""
    lines, old = (text or "").splitlines(), (base or "").splitlines()
    return {"text": text, "lines": [(each, len(old) > 1 and each not in old) for each in lines]}
