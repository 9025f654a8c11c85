"""Reads a session's websocket."""

import json


def frames_until(socket, kind):
    """Every frame up to and including the next of that type."""
    frames = [json.loads(socket.recv(60))]
    while frames[-1]["type"] != kind:
        frames.append(json.loads(socket.recv(60)))
    return frames
