from django.urls import path

from sessions.sockets import SessionSocket

websocket_urlpatterns = [path("ws/sessions/<uuid:session_id>", SessionSocket.as_asgi())]
