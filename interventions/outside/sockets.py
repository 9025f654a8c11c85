from django.urls import path

from interventions.outside.customer.sockets import CustomerSocket

websocket_urlpatterns = [path("ws/customer", CustomerSocket.as_asgi())]  # type: ignore[arg-type]
