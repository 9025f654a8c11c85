from django.urls import path

from agentconsole.demo.chat import views

urlpatterns = [
    path("chat", views.page, name="demo-chat"),
    path("chat/start", views.start, name="demo-chat-start"),
    path("chat/token", views.token, name="demo-chat-token"),
    path("chat/leave", views.leave, name="demo-chat-leave"),
]
