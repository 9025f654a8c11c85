from django.urls import path

from sessions.pages import downloads, listing, reading, starting, steering

_ONE = "sessions/<uuid:session_id>"

urlpatterns = [
    path("sessions", listing.session_list, name="sessions"),
    path("sessions/new", starting.new_session, name="session-new"),
    path(_ONE, reading.session_page, name="session"),
    path(f"{_ONE}/steps", reading.steps, name="session-steps"),
    path(f"{_ONE}/files/<slug:key>", downloads.stored_file, name="session-file"),
    path(f"{_ONE}/results/<int:seq>", downloads.whole_result, name="session-result"),
    path(f"{_ONE}/send", steering.send, name="session-send"),
    path(f"{_ONE}/stop", steering.stop, name="session-stop"),
    path(f"{_ONE}/retry", steering.retry, name="session-retry"),
    path(f"{_ONE}/fork", steering.fork, name="session-fork"),
    path(f"{_ONE}/callback", steering.callback, name="session-callback"),
    path(f"{_ONE}/take-over", steering.take_over, name="session-take-over"),
    path(f"{_ONE}/hand-back", steering.hand_back, name="session-hand-back"),
]
