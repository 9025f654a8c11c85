"""The Responses API, used without any state on the server."""
