from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from agentconsole.accounts.signin.audit_entries import record_failure


def refuse(request: HttpRequest, who: str, reason: str) -> HttpResponse:
    """Refuse the sign-in of someone who has proved who they are, and record it."""
    record_failure(request, who, reason)
    return render(request, "account/refused.html", {"reason": reason}, status=403)
