from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agentconsole.accounts.signin.audit_entries import record_failure


def refuse(request: HttpRequest, who: str, reason: str) -> HttpResponse:
    """Turn away someone who has proved who they are."""
    record_failure(request, who, reason)
    return render(request, "account/refused.html", {"reason": reason}, status=403)
