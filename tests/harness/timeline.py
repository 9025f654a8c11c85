"""Reads a session's page as a person would, with no browser."""

import html
import re

import pytest


def words_of(markup):
    """The text of some HTML, with single spaces."""
    spaced = re.sub(r"</?(p|li|div|td|th|dt|dd|summary)\b[^>]*>", " ", markup)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", spaced)).split())


@pytest.fixture
def session_page(console, client):
    """`session_page(session, at=3)` gives the HTML that a supervisor gets."""
    client.force_login(console.person("supervisor").user)

    def session_page(session, part="", **query):
        response = client.get(f"/sessions/{session.id}{part}", query)
        assert response.status_code == 200, response.text
        return response.text

    return session_page
