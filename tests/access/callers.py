"""Sends the requests of routes.txt."""

import json
import re
from contextlib import ExitStack

from django.db import connection, transaction
from django.test import Client

# What reading leaves behind: a login, a token's last use, a verification, and the record of an
# export or of signing out.
TRACES_OF_READING = {
    *("django_session", "console_accounts_token", "console_accounts_cachedvalue"),
    *("console_audit_check", "console_audit_entry", "console_audit_details"),
}


class Caller:
    """Pages get its cookie and the API its token. Whatever a request changes is rolled back."""

    def __init__(self, cookies=None, headers=None):
        self._cookies, self._headers = cookies or {}, headers or {}
        self._client = Client(raise_request_exception=False)

    def send(self, method, path, body):
        client = self._client
        client.cookies.clear()
        self.written = set()
        with ExitStack() as around:
            around.enter_context(connection.execute_wrapper(self._note_writes))
            if method != "GET":
                around.enter_context(transaction.atomic())
                around.callback(transaction.set_rollback, True)
            if path.startswith(("/api/", "/metrics")):
                return client.generic(method, path, json.dumps(body), headers=self._headers)
            client.cookies.load(self._cookies)
            return getattr(client, method.lower())(path, body)

    def _note_writes(self, execute, sql, *args):
        if write := re.match(r'(?:INSERT (?:OR \w+ )?INTO|UPDATE|DELETE FROM) "(\w+)"', sql):
            self.written.add(write[1])
        return execute(sql, *args)
