"""Lets logic be written once for blocking and for async callers.

A script is a generator that does no input or output. It yields steps, and one of the two
drivers sends back each step's result, or throws in its exception.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Generator
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Step:
    blocking: Callable[[], Any]
    awaiting: Callable[[], Awaitable[Any]]


Script = Generator[Step, Any, T]


def sleep(seconds: float) -> Step:
    return Step(lambda: time.sleep(seconds), lambda: asyncio.sleep(seconds))


def invoke(function: Callable[[], Any]) -> Step:
    """Return a step that calls a function, which must be async exactly when the driver is."""
    return Step(function, function)


def run(script: Script[T]) -> T:
    resume: Callable[[Any], Step] = script.send
    value = None
    while True:
        try:
            step = resume(value)
        except StopIteration as stop:
            result: T = stop.value
            return result
        try:
            resume, value = script.send, step.blocking()
        except BaseException as error:
            resume, value = script.throw, error


async def arun(script: Script[T]) -> T:
    resume: Callable[[Any], Step] = script.send
    value = None
    while True:
        try:
            step = resume(value)
        except StopIteration as stop:
            result: T = stop.value
            return result
        try:
            resume, value = script.send, await step.awaiting()
        except GeneratorExit:
            raise
        except BaseException as error:
            resume, value = script.throw, error
