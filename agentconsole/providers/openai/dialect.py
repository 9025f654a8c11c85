"""Where servers disagree about a request. Names give a first guess, which a refusal corrects."""

import re
from dataclasses import dataclass, replace
from typing import Self

from agentconsole.providers.transport.endpoint import Endpoint

_AZURE_HOST = re.compile(r".*\.(azure\.(com|us|cn)|cognitive\.microsoft\.(com|us))")
_NO_REASONING = re.compile(r"(ft:)?(chat)?gpt-(3|4|5-chat)")

_WANTS_NEW_LIMIT = re.compile(r"use .?max_completion_tokens", re.IGNORECASE)
_UNKNOWN_FIELD = re.compile(
    r"unrecognized|unknown|unsupported|not supported|extra.(input|param)", re.IGNORECASE
)


@dataclass(frozen=True)
class Dialect:
    renames_max_tokens: bool  # to max_completion_tokens, which many servers ignore or refuse
    signs_calls: bool  # Gemini refuses a call in the history that has no thought signature
    encrypts_reasoning: bool  # a model that does not reason refuses to be asked for it

    @classmethod
    def guess(cls, endpoint: Endpoint, model: str) -> Self:
        is_azure = _AZURE_HOST.fullmatch(endpoint.url.host) is not None
        return cls(
            renames_max_tokens=endpoint.is_vendors_own or is_azure,
            signs_calls="gemini" in model.lower(),
            encrypts_reasoning=_NO_REASONING.match(model) is None,
        )

    def corrected_by(self, refusal: str) -> Self:
        """Return the dialect that a refusal calls for.

        The first guess is wrong behind a gateway, or for a deployment that is not named for its
        model.
        """
        if _WANTS_NEW_LIMIT.search(refusal):
            return replace(self, renames_max_tokens=True)
        if "max_completion_tokens" in refusal and _UNKNOWN_FIELD.search(refusal):
            return replace(self, renames_max_tokens=False)
        if "missing a thought_signature" in refusal:
            return replace(self, signs_calls=True)
        if "Encrypted content is not supported" in refusal:
            return replace(self, encrypts_reasoning=False)
        return self
