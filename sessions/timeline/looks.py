from typing import NamedTuple


class Look(NamedTuple):
    """How a state is shown. It always has a word and an icon, and never a colour alone."""

    word: str
    icon: str
    tone: str = ""


WAITING = Look("Waiting", "pause", "warn")
