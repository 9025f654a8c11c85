"""A suspected defect stops the belt. An inspector passes the screen, or names the defect."""

import re
from typing import Literal

from pydantic import BaseModel

from agentconsole import Context, Image, Region, Rejected, tool, workflow
from agentconsole.demo.inspection import camera
from agentconsole.demo.records import Records

Finding = Literal["pass", "scratch", "crack", "dead_pixels", "dust_under_glass"]


class Belt(BaseModel):
    held_for: set[str] = set()  # it runs while no screen holds it
    sorted_out: dict[str, str] = {}


belts = Records("belt", Belt)
BELT = "line-1"


@tool(effect="idempotent", summary="Stop the belt at screen {serial}")
def stop_belt(serial: str) -> str:
    """Hold the belt until this screen is released."""
    belts.add(BELT, Belt())
    with belts.changing(BELT) as belt:
        belt.held_for.add(serial)
    return "The belt has stopped."


@tool(summary="Sort out screen {serial}: {defect}")
def sort_out(serial: str, defect: str) -> str:
    """Push the screen off the belt, into the bin for its defect."""
    with belts.changing(BELT) as belt:
        belt.sorted_out[serial] = defect
    return f"Screen {serial} was sorted out: {defect.replace('_', ' ')}."


@tool(effect="idempotent", summary="Release the belt after screen {serial}")
def release_belt(serial: str) -> str:
    """Let the belt run again, unless another screen holds it."""
    with belts.changing(BELT) as belt:
        belt.held_for.discard(serial)
    return "Another screen still holds the belt." if belt.held_for else "The belt is running."


@workflow(name="screen-inspection")
def inspect_screen(ctx: Context, message: str) -> str:
    """Photographs a screen on the belt. An odd serial number, such as 7041, has a scratch."""
    number = re.search(r"[0-9]{1,12}", message)
    serial = f"SCR-{number[0] if number else 7041}"
    frame = camera.capture(serial)
    suspect = ctx.step("find_defect", lambda: camera.find_defect(frame), effect="read")
    if suspect is None:
        return f"Screen {serial} passed."
    ctx.call(stop_belt, serial=serial)
    finding = ask_inspector(ctx, serial, frame, suspect)
    verdict = f"Screen {serial} passed."
    if finding != "pass":
        verdict = ctx.call(sort_out, serial=serial, defect=finding)
    return f"{verdict} {ctx.call(release_belt, serial=serial)}"


def ask_inspector(ctx: Context, serial: str, frame: camera.Frame, suspect: Region) -> str:
    photo = Image(f"{serial}.png", camera.as_png(frame), regions=[suspect])
    question = f"Is the mark on screen {serial} a defect?"
    try:
        return ctx.ask(question, answer=Finding, code="suspected_defect", evidence=[photo])
    except Rejected:  # no screen ships unseen
        return "not_inspected"
