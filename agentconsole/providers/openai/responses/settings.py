"""Settings that were written for Chat Completions, in the form that Responses takes."""

from typing import Any

from agentconsole.runtime.jsontext import JsonObject

_SMALLEST_LIMIT = 16
_LIMITS = ("max_completion_tokens", "max_tokens")

# What Responses lacks, each with the values that ask for nothing.
_CHAT_ONLY: dict[str, tuple[Any, ...]] = {
    "audio": (),
    "frequency_penalty": (0,),
    "function_call": (),
    "functions": (),
    "logit_bias": ({},),
    "logprobs": (False,),
    "modalities": (["text"],),
    "n": (1,),
    "prediction": (),
    "presence_penalty": (0,),
    "seed": (),
    "stop": ([],),
    "web_search_options": (),
}


def needing_chat(settings: JsonObject) -> list[str]:
    """Name the settings that only Chat Completions can honour."""
    return [name for name, value in settings.items() if _needs_chat(name, value)]


def translated(settings: JsonObject) -> JsonObject:
    """Rename what has moved. A setting that is already in the new form wins."""
    body = {
        name: value
        for name, value in settings.items()
        if name not in _CHAT_ONLY or _needs_chat(name, value)
    }
    for name in _LIMITS:
        if name in body:
            body.setdefault("max_output_tokens", body.pop(name))
    _nest(body, "reasoning", "effort", body.pop("reasoning_effort", None))
    _nest(body, "text", "verbosity", body.pop("verbosity", None))
    _nest(body, "text", "format", _flattened(body.pop("response_format", None)))
    if "tool_choice" in body:
        body["tool_choice"] = _flattened(body["tool_choice"])
    options = body.pop("stream_options", None) or {}
    _nest(body, "stream_options", "include_obfuscation", options.get("include_obfuscation"))
    return body


def _needs_chat(name: str, value: Any) -> bool:
    if name in _LIMITS:
        return isinstance(value, int) and value < _SMALLEST_LIMIT
    return name in _CHAT_ONLY and value not in (None, *_CHAT_ONLY[name])


def _nest(body: JsonObject, section: str, name: str, value: Any) -> None:
    if value is not None:
        body[section] = {name: value, **(body.get(section) or {})}


def _flattened(value: Any) -> Any:
    """Turn `{"type": "function", "function": {...}}` into `{"type": "function", ...}`."""
    if not isinstance(value, dict) or value.get("type") not in value:
        return value
    flat = {"type": value["type"], **value[value["type"]]}
    if "tools" in flat:
        flat["tools"] = [_flattened(each) for each in flat["tools"]]
    return flat
