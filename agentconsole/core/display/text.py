"""Shows text that a model, a tool or a customer wrote, and that may try to mislead."""

import re
import unicodedata
from collections.abc import Callable

import nh3
import regex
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
# Matches invisible characters where they are a normal part of an emoji or a word.
_IN_PLACE = regex.compile(
    r"""
    \U0001F3F4[\U000E0061-\U000E007A]{4,6}\U000E007F  # a region's flag
    | (?<=\p{Extended_Pictographic})[\ufe0e\ufe0f]
    | (?<=[0-9#*])\ufe0f(?=\u20e3)  # a keycap
    | (?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}\ufe0f])\u200d(?=\p{Extended_Pictographic})
    | (?<=[\p{L}\p{M}])(?<!\p{Latin})[\u200c\u200d](?=\p{L})  # as in Persian or Hindi
    """,
    regex.VERBOSE,
)
_LINE_BREAK = re.compile(r"\r\n|\r(?=.)")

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


def has_unseen(text: str) -> bool:
    """Return True if the text holds an invisible character that spells no emoji or word."""
    return spelled(text) != text


def visible(text: object) -> SafeString:
    """Escape the text, name each character that draws nothing, and isolate its direction."""
    lines = _LINE_BREAK.sub("\n", str(text))
    marked = _replace_unseen(escape(lines), '<span class="unseen">{}</span>'.format)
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
    in_place: set[int] | None = None

    def replace(found: re.Match[str]) -> str:
        nonlocal in_place
        if found[0] in keep or not is_unseen(found[0]):
            return found[0]
        if in_place is None:  # searched only now, since most text has no invisible character
            in_place = {at for each in _IN_PLACE.finditer(text) for at in range(*each.span())}
        return found[0] if found.start() in in_place else wrap(f"U+{ord(found[0]):04X}")

    return _UNUSUAL.sub(replace, text)
