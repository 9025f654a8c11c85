"""Streams as the vendors send them. `sent` checks each event against the vendor's own types.

A test that wants what no vendor would send passes its events to `frame`, or uses `odd_chunk`.
"""

import json

from tests.harness.vendor_types import check_event

DONE = b"data: [DONE]\n\n"


def frame(content):
    name = f"event: {content['type']}\n" if "type" in content else ""
    text = f"{name}data: {json.dumps(content, ensure_ascii=False)}\n\n"
    return text.encode("utf-8", "backslashreplace")


def sent(api, *events):
    for event in events:
        check_event(api, event)
    return [frame(event) for event in events]


# Chat Completions

CHUNK = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "test"}


def chunk_event(finish=None, **delta):
    return CHUNK | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def chunk(finish=None, **delta):
    return sent("chat", chunk_event(finish, **delta))[0]


def odd_chunk(finish=None, **delta):
    return frame(chunk_event(finish, **delta))


def usage_chunk(prompt, output, **fields):
    usage = {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output}
    return sent("chat", CHUNK | {"choices": [], "usage": usage | fields})[0]


def saying(text):
    return [chunk(content=text), chunk("stop"), DONE]


# Responses. An output is an item as it begins, its deltas, and the item when it is done.


def response_events(*outputs, status="completed", **fields):
    events = [{"type": "response.created", "response": response("in_progress")}]
    for index, (opening, deltas, item) in enumerate(outputs):
        at = {"output_index": index}
        events.append({"type": "response.output_item.added", **at, "item": opening})
        events += [{**delta, **at, "item_id": item["id"]} for delta in deltas]
        events.append({"type": "response.output_item.done", **at, "item": item})
    whole = response(status, output=[item for _, _, item in outputs], **fields)
    events.append({"type": f"response.{status}", "response": whole})
    numbered = [event | {"sequence_number": number} for number, event in enumerate(events)]
    return json.loads(json.dumps(numbered))  # so that a test can change one event alone


def response(status, **fields):
    identity = {"id": "resp_1", "object": "response", "created_at": 1, "model": "test"}
    tools = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
    return {**identity, **tools, "status": status, "output": [], **fields}


def response_stream(*outputs, **options):
    return sent("responses", *response_events(*outputs, **options))


def message_item(*pieces, id="msg_1", **fields):
    item = {"type": "message", "id": id, "role": "assistant", **fields}
    text = {"type": "output_text", "text": "", "annotations": []}
    at = {"content_index": 0}
    deltas = [
        {"type": "response.content_part.added", **at, "part": text},
        *({"type": "response.output_text.delta", **at, "delta": p, "logprobs": []} for p in pieces),
    ]
    done = item | {"status": "completed", "content": [text | {"text": "".join(pieces)}]}
    return item | {"status": "in_progress", "content": []}, deltas, done


def reasoning_item(*summaries, id="rs_1", encrypted="sealed"):
    item = {"type": "reasoning", "id": id, "summary": []}
    deltas = [
        {"type": "response.reasoning_summary_text.delta", "summary_index": index, "delta": text}
        for index, text in enumerate(summaries)
    ]
    summary = [{"type": "summary_text", "text": text} for text in summaries]
    done = item | {"summary": summary, "encrypted_content": encrypted}
    return item | {"encrypted_content": "unfinished"}, deltas, done


def call_item(name, *pieces, id="fc_1"):
    item = {"type": "function_call", "id": id, "call_id": f"call_{id}", "name": name}
    deltas = [
        *({"type": "response.function_call_arguments.delta", "delta": piece} for piece in pieces),
        {"type": "response.function_call_arguments.done", "arguments": "".join(pieces)},
    ]
    return item | {"arguments": ""}, deltas, item | {"arguments": "".join(pieces)}


# Anthropic. A block is its opening, followed by its deltas.


def claude_events(*blocks, stop="end_turn", usage=None):
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "test"}
    message |= {"content": [], "usage": usage or {"input_tokens": 9, "output_tokens": 1}}
    events = [{"type": "message_start", "message": message}]
    for index, (opening, *deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": opening})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    ending = {
        "type": "message_delta",
        "delta": {"stop_reason": stop},
        "usage": {"output_tokens": 9},
    }
    return [*events, ending, {"type": "message_stop"}]


def claude_stream(*blocks, **options):
    return sent("anthropic", *claude_events(*blocks, **options))


def text_block(*pieces):
    return [{"type": "text", "text": ""}, *({"type": "text_delta", "text": p} for p in pieces)]


def thinking_block(*pieces, signature):
    return [
        {"type": "thinking", "thinking": "", "signature": ""},
        *({"type": "thinking_delta", "thinking": piece} for piece in pieces),
        {"type": "signature_delta", "signature": signature},
    ]


def call_block(name, *pieces):
    return [
        {"type": "tool_use", "id": "toolu_1", "name": name, "input": {}},
        *({"type": "input_json_delta", "partial_json": piece} for piece in pieces),
    ]
