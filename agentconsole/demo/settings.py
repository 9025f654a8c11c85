"""Only these settings lead to the demo's pages, so its sign-in links work nowhere else."""

from agentconsole.settings import *  # noqa: F403

ROOT_URLCONF = "agentconsole.demo.urls"
# Cookies ignore the port: the demo must not sign anyone out of a real console on this machine.
SESSION_COOKIE_NAME = "agentconsole_demo_session"
