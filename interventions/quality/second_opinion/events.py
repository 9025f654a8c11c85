"""The event that ends a call's wait for its second opinion."""

from sessions.log.events import Payload


class SecondOpinionGiven(Payload):
    """It leaves the verdict out, since a person may yet be asked about a call that was approved."""

    type = "second_opinion.given"
    wakes = True
    call_id: str

    def describe(self) -> str:
        return "The wait for the second opinion is over."
