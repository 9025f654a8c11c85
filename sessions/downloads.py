"""Serves a session's files, with headers that keep them from running as one of our pages."""

from uuid import UUID

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from agentconsole.accounts.models import Person
from agentconsole.core.fields import storable
from agentconsole.core.problems import NotFound
from sessions import actions, files
from sessions.models import StoredFile


def download(session_id: UUID, key: str, *, by: Person) -> HttpResponse:
    actions.view_session(session_id, by)
    try:
        file = files.load(session_id, storable(key))
    except StoredFile.DoesNotExist:
        raise NotFound("This session has no such file.") from None
    is_image = file.media_type in files.IMAGE_TYPES
    name = "".join(filter(str.isprintable, file.name)) or "file"
    headers = {
        "Content-Type": file.media_type if is_image else "application/octet-stream",
        "Content-Disposition": content_disposition_header(not is_image, name),
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "Cache-Control": "private, max-age=3600",
    }
    return HttpResponse(file.content, headers=headers)
