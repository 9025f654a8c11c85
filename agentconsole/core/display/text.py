"""Shows text that a model, a tool or a customer wrote, and that may try to mislead."""

import re
import unicodedata
from collections.abc import Callable

import nh3
from django.utils.html import escape
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

_UNUSUAL = re.compile(r"[^\n\t\x20-\x7e]")
_UNSEEN_CATEGORIES = {"Cc", "Cf", "Cs", "Co", "Zl", "Zp"}
# Characters that draw nothing, although their category is letter, mark or symbol.
_BLANKS = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200a\u2065\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\ufff0-\ufff8\ufffc\U000e0000-\U000e0fff]"
)
# Emoji and several scripts are spelt with these.
_SPELLING = "\r\u200c\u200d\u200e\u200f\ufe0e\ufe0f"

_markdown = MarkdownIt("js-default", {"breaks": True}).disable("image")
_cleaner = nh3.Cleaner(
    tags={"p", "br", "hr", "a", "em", "strong", "s", "code", "pre", "blockquote", "ul", "ol", "li"}
    | {"table", "thead", "tbody", "tr", "th", "td"},
    attributes={"a": {"href"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    set_tag_attribute_values={"a": {"target": "_blank"}},
    link_rel="noopener noreferrer nofollow",
)
_HEADING = re.compile(r"<(/?)h[1-6]>")


def is_unseen(character: str) -> bool:
    if character in "\n\t":
        return False
    return unicodedata.category(character) in _UNSEEN_CATEGORIES or bool(_BLANKS.match(character))


def visible(text: object) -> SafeString:
    """Escape the text, name each character that draws nothing, and isolate its direction."""
    marked = _replace_unseen(escape(str(text)), '<span class="unseen">{}</span>'.format)
    return SafeString(f"<bdi>{marked}</bdi>")


def spelled(text: object, keep: str = "") -> str:
    """Name each invisible character in plain text, for a title, an attribute or an option."""
    return _replace_unseen(str(text), "[{}]".format, keep)


def shortened(text: str, longest: int) -> str:
    """Cut text to a length, for a headline or a quotation. Never use it on arguments."""
    return text if len(text) <= longest else f"{text[:longest]}…"


def markdown(text: object) -> SafeString:
    """Render Markdown with no HTML, no images, and no headings that look like the page's own."""
    html = _markdown.render(spelled(text, keep=_SPELLING))
    html = _HEADING.sub(lambda tag: "</strong></p>" if tag[1] else "<p><strong>", html)
    # An entity such as &#x202E; has only now become a character.
    return SafeString(f'<div class="prose">{spelled(_cleaner.clean(html), _SPELLING)}</div>')


def _replace_unseen(text: str, wrap: Callable[[str], str], keep: str = "") -> str:
    def replace(found: re.Match[str]) -> str:
        shown = found[0] in keep or not is_unseen(found[0])
        return found[0] if shown else wrap(f"U+{ord(found[0]):04X}")

    return _UNUSUAL.sub(replace, text)
