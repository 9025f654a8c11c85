"""Has every write take part in the draw for spot checks."""

from interventions.quality.spot_checks import drawing
from sessions import ports


def connect() -> None:
    ports.write_listeners.append(drawing.draw)
