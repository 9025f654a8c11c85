"""Sets that are iterated in the same order in every process.

Python orders a set of strings by a hash that differs between processes. A workflow that loops
over a set would then take its steps in another order after a restart.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Self


class _FixedOrder:
    """Keeps the order in which the members were given. Those added later come last, sorted."""

    def __init__(self, members: Iterable[Any] = ()) -> None:
        self._ranks = {member: rank for rank, member in enumerate(dict.fromkeys(members))}

    def __iter__(self) -> Iterator[Any]:
        members, last = super().__iter__(), len(self._ranks)  # type: ignore[misc]
        return iter(sorted(members, key=lambda each: (self._ranks.get(each, last), repr(each))))

    def _like_this(self, result: Any) -> Any:
        """Give the result of a set operation this set's order."""
        if not isinstance(result, set | frozenset):
            return result
        return type(self)([*(each for each in self if each in result), *in_order(result)])

    def __sub__(self, other: Any) -> Self:
        return self._like_this(super().__sub__(other))  # type: ignore[misc,no-any-return]

    def __and__(self, other: Any) -> Self:
        return self._like_this(super().__and__(other))  # type: ignore[misc,no-any-return]

    def __or__(self, other: Any) -> Self:
        return self._like_this(super().__or__(other))  # type: ignore[misc,no-any-return]


class FixedOrderSet(_FixedOrder, set[Any]):
    def __init__(self, members: Iterable[Any] = ()) -> None:
        _FixedOrder.__init__(self, members)
        set.__init__(self, self._ranks)

    def __repr__(self) -> str:
        return f"{{{', '.join(map(repr, self))}}}" if self else "set()"

    def pop(self) -> Any:
        for member in self:
            self.remove(member)
            return member
        raise KeyError("pop from an empty set")


class FixedOrderFrozenSet(_FixedOrder, frozenset[Any]):
    def __repr__(self) -> str:
        return f"frozenset({{{', '.join(map(repr, self))}}})" if self else "frozenset()"


def in_order(members: Iterable[Any]) -> list[Any]:
    """List a set's members in an order that does not depend on the process."""
    return list(members) if isinstance(members, _FixedOrder) else sorted(members, key=repr)


def order_varies(members: list[Any]) -> bool:
    return len(members) > 1 and any(type(each) is not int for each in members)


def with_fixed_order(kind: type, members: list[Any]) -> Any:
    """Make a `set` or a `frozenset`. It is a plain one if its order cannot vary."""
    if not order_varies(members):
        return kind(members)
    return FixedOrderSet(members) if kind is set else FixedOrderFrozenSet(members)


def fix_order(value: Any) -> Any:
    """Give a set a fixed order, and return any other value as it is."""
    is_set = type(value) in (set, frozenset)
    return with_fixed_order(type(value), in_order(value)) if is_set else value
