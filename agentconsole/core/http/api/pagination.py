"""Keyset pagination: a deep page costs the same as the first, and new rows shift nothing."""

import base64
import json
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, Generic, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model, Q, QuerySet
from pydantic import BaseModel

from agentconsole.core.problems import Invalid

PAGE_SIZE = 100

T = TypeVar("T")
Row = TypeVar("Row", bound=Model)


class Page(BaseModel, Generic[T]):
    """Pass `next` as `?cursor=` for the page that follows."""

    items: list[T]
    next: str | None


def paginate(
    rows: QuerySet[Row],
    cursor: str | None,
    show: Callable[[Row], T],
    *,
    order: Sequence[str] = ("-created_at", "-id"),
    size: int = PAGE_SIZE,
    also: QuerySet[Row] | None = None,
) -> Page[T]:
    """Return the page of `rows` that follows `cursor`.

    `order` names columns of the row itself that are never null, and ends in a unique one. The rows
    of `also`, which has the same columns, are listed among the others.
    """
    sources = [rows] if also is None else [rows, also]
    try:
        rest = [each.filter(_after(order, cursor)) if cursor else each for each in sources]
    except (ValueError, TypeError, OverflowError, RecursionError, ValidationError):
        raise Invalid.field("cursor", "is not the `next` of an earlier page") from None
    found = [row for each in rest for row in each.order_by(*order)[: size + 1]]
    for column in reversed(order) if also is not None else ():
        found.sort(key=attrgetter(column.lstrip("-")), reverse=column.startswith("-"))
    following = _cursor(order, found[size - 1]) if len(found) > size else None
    return Page(items=[show(row) for row in found[:size]], next=following)


def _cursor(order: Sequence[str], last: Model) -> str:
    values = [str(getattr(last, column.lstrip("-"))) for column in order]
    return base64.urlsafe_b64encode(json.dumps(values).encode()).decode().rstrip("=")


def _after(order: Sequence[str], cursor: str) -> Q:
    values: Any = json.loads(base64.urlsafe_b64decode(cursor + "=="))
    if not all(isinstance(value, str) and value.isprintable() for value in values):
        raise ValueError(cursor)
    later = Q()
    for column, value in reversed(list(zip(order, values, strict=True))):
        beyond = f"{column[1:]}__lt" if column.startswith("-") else f"{column}__gt"
        # "At or beyond" stands alone, so that the database can start an index scan from it.
        strictly = Q(**{beyond: value})
        later = Q(**{f"{beyond}e": value}) & (strictly | later) if later else strictly
    return later
