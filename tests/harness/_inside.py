"""Runs a stack's Python snippets, in a process that has that stack's settings."""

import json
import os
import sys
import traceback

import django
from django.db import connections

answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
django.setup()
for line in sys.stdin:
    code, names = json.loads(line)
    try:
        exec(code, names)
        answer = {"result": names.get("result")}
    except BaseException:
        answer = {"error": traceback.format_exc()}
    connections.close_all()
    print(json.dumps(answer, default=str), file=answers, flush=True)
