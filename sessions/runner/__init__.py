"""Runs turns. `worker` hosts a `run` for each session, and a run is a series of `tick`s."""

from sessions.runner.worker import Worker

__all__ = ["Worker"]
