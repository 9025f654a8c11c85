"""JSON values as tables: whole, with every digit, and with nothing that cannot be seen."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from agentconsole.core.display.text import spelled, visible
from agentconsole.runtime import jsontext

_MAX_COLUMNS = 6
_MAX_DEPTH = 6
_LONGEST_INLINE = 48
_FIGURE = re.compile(r"-?\d+(\.\d+)?")


def value_table(values: Any) -> SafeString:
    """Render an object as a table, with a row for each member."""
    if not isinstance(values, Mapping):
        return format_html('<div class="card__body">{}</div>', value(values))
    row = '<tr><th scope="row"><code>{}</code>{}</th><td>{}</td></tr>'
    rows = format_html_join(
        "", row, ((key_name(k), _count(v), value(v)) for k, v in values.items())
    )
    return format_html('<table class="args"><tbody>{}</tbody></table>', rows)


def result_table(result: Any) -> SafeString:
    """Show a list of objects with a row for each, and an object with a row for each member."""
    if isinstance(result, list) and result and all(isinstance(each, list) for each in result):
        return format_html_join("", "{}", ((result_table(each),) for each in result))
    if not (isinstance(result, list) and result and all(isinstance(e, Mapping) for e in result)):
        return value_table(result)
    keys = list(dict.fromkeys(key for row in result for key in row))

    def cells(row: Mapping[str, Any]) -> tuple[SafeString]:
        each = ((in_a_line(row[key]) if key in row else "",) for key in keys)
        return (format_html_join("", "<td>{}</td>", each),)

    return format_html(
        '<table class="rows"><thead><tr>{}</tr></thead><tbody>{}</tbody></table>',
        format_html_join("", '<th scope="col">{}</th>', ((key_name(key),) for key in keys)),
        format_html_join("", "<tr>{}</tr>", map(cells, result)),
    )


def value(shown: Any, depth: int = 0) -> SafeString:
    if not isinstance(shown, Mapping | list | tuple) or not shown:
        return _scalar(shown)
    if depth >= _MAX_DEPTH:
        return exact_json(shown)
    if isinstance(shown, Mapping):
        return _pairs(shown, depth + 1)
    if _is_table(shown):
        return _records(list(shown))
    items = format_html_join("", "<li>{}</li>", ((value(each, depth + 1),) for each in shown))
    return format_html('<ol class="value-list">{}</ol>', items)


def in_a_line(shown: Any, style: str = "", depth: int = 0) -> SafeString:
    """Write a value as running text.

    The style "brief" leaves out the keys of plain words, and "values" all of an object's own.
    """
    if not isinstance(shown, Mapping | list) or not shown or depth >= _MAX_DEPTH:
        return value(shown, depth)
    if isinstance(shown, list):
        items = format_html_join(", ", "{}", ((in_a_line(e, style, depth + 1),) for e in shown))
        return format_html("[{}]", items) if depth else items

    def member(key: str, each: Any) -> tuple[SafeString]:
        written = in_a_line(each, style, depth + 1)
        if (style == "brief" and _speaks_for_itself(each)) or (style == "values" and not depth):
            return (format_html('<span title="{}">{}</span>', spelled(key), written),)
        return (format_html('<span class="member__key">{}</span>&nbsp;{}', visible(key), written),)

    members = format_html_join(" · ", "{}", (member(key, each) for key, each in shown.items()))
    return format_html("({})", members) if depth else members


def _speaks_for_itself(shown: Any) -> bool:
    if isinstance(shown, str):
        return len(shown) > 1 and not _is_figure(shown) and shown.lower() not in ("yes", "no")
    return isinstance(shown, Mapping) and bool(shown)


def exact_json(shown: Any) -> SafeString:
    return format_html('<pre dir="ltr">{}</pre>', visible(jsontext.dumps(shown, indent=2)))


def key_name(name: str) -> SafeString:
    """Render a key's name so that it can wrap after an underscore."""
    return SafeString(visible(name).replace("_", "_<wbr>"))


def _scalar(shown: Any) -> SafeString:
    if isinstance(shown, str) and shown:
        # Quotes show spaces at either end, and that the text "null" is not null.
        quoted = shown != shown.strip() or shown in ("null", "true", "false")
        return format_html(
            '<span class="text">{}</span>', visible(f'"{shown}"' if quoted else shown)
        )
    if isinstance(shown, bool):
        return SafeString("true" if shown else "false")
    if shown is None or isinstance(shown, str | Mapping | list | tuple):
        word = "null" if shown is None else "empty text" if shown == "" else jsontext.dumps(shown)
        return format_html('<span class="literal">{}</span>', word)
    return format_html('<span class="num">{}</span>', visible(shown))


def _pairs(members: Mapping[str, Any], depth: int) -> SafeString:
    inline = len(members) <= 4 and all(map(_is_short, members.values()))
    pairs = ((visible(key), value(each, depth)) for key, each in members.items())
    return format_html(
        '<dl class="pairs{}">{}</dl>',
        "" if inline else " pairs--stacked",
        format_html_join("", "<div><dt>{}</dt><dd>{}</dd></div>", pairs),
    )


def _records(rows: list[Mapping[str, Any]]) -> SafeString:
    align = {key: "num right" if all(_is_figure(r[key]) for r in rows) else "" for key in rows[0]}
    head = ((side, visible(key)) for key, side in align.items())

    def cells(row: Mapping[str, Any]) -> tuple[SafeString]:
        each = ((spelled(key), side, _scalar(row[key])) for key, side in align.items())
        return (format_html_join("", '<td data-key="{}" class="{}">{}</td>', each),)

    return format_html(
        '<table class="nested"><thead><tr>{}</tr></thead><tbody>{}</tbody></table>',
        format_html_join("", '<th scope="col" class="{}">{}</th>', head),
        format_html_join("", "<tr>{}</tr>", map(cells, rows)),
    )


def _count(shown: Any) -> str:
    is_list = isinstance(shown, list) and shown
    return format_html(' <span class="count small">({})</span>', len(shown)) if is_list else ""


def _is_table(rows: Iterable[Any]) -> bool:
    first = next(iter(rows))
    return all(
        isinstance(row, Mapping)
        and 0 < len(row) <= _MAX_COLUMNS
        and row.keys() == first.keys()
        and all(map(_is_short, row.values()))
        for row in rows
    )


def _is_short(shown: Any) -> bool:
    return not isinstance(shown, Mapping | list) and len(str(shown)) <= _LONGEST_INLINE


def _is_figure(shown: Any) -> bool:
    return bool(_FIGURE.fullmatch(str(shown)))
