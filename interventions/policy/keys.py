"""The types of value that the keys of a rule and of a budget share."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, StringConstraints

from agentconsole.core.fields import storable


def text_with_unit(value: Any, example: str) -> str:
    if not isinstance(value, str):
        raise ValueError(f'Must be text with a unit, like "{example}".')
    return value


def plain(text: str) -> str:
    if storable(text) != text:
        raise ValueError("Holds a character that is not text.")
    return text.replace("\r\n", "\n")


def _keyword(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return value.strip().lower().replace("-", "_").replace(" ", "_")


Keyword = BeforeValidator(_keyword)
Text = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=2000),
    AfterValidator(plain),
]
