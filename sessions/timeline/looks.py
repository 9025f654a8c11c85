from typing import NamedTuple


class Look(NamedTuple):
    """A state is always a word and a shape, never a colour alone."""

    word: str
    icon: str
    tone: str = ""


WAITING = Look("Waiting", "pause", "warn")
