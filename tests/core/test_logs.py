import json
import logging
import sys

from agentconsole.core import logs

HOSTILE = "a\n2026-01-01 info forged\x1b[2J\u202e\ud800"


def _record(**fields):
    try:
        raise ValueError(HOSTILE)
    except ValueError:
        fields |= {"name": "sessions", "levelname": "ERROR", "exc_info": sys.exc_info()}
    return logging.makeLogRecord({"msg": "The tool said %s", "args": (HOSTILE,), **fields})


def test_a_users_text_forges_no_line_and_drives_no_terminal():
    first, *traceback = logs.TextFormatter().format(_record(session="s1")).split("\n")

    assert first.endswith(r"session=s1: The tool said a\n2026-01-01 info forged\x1b[2J\u202e\ud800")
    assert all(line.startswith("    ") and line.isprintable() for line in traceback)


def test_a_json_line_names_the_session_whose_turn_it_is():
    token = logs.current_session.set("s2")
    line = logs.JsonFormatter().format(_record())
    logs.current_session.reset(token)

    assert line.isprintable()
    assert json.loads(line)["session"] == "s2"
    assert json.loads(line)["message"] == f"The tool said {HOSTILE}"


def test_an_outage_is_told_once_in_ten_seconds():
    echoes = logs.WithoutEchoes()
    warnings = [
        logging.makeLogRecord({"msg": text, "levelno": logging.WARNING, "created": 100 + second})
        for text, second in [("away", 0), ("away", 9), ("other", 9), ("away", 11)]
    ]

    assert [echoes.filter(each) for each in warnings] == [True, False, True, True]
