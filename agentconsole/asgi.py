"""The entry point of the web process."""

import os

import django
from django.utils.module_loading import import_string

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "agentconsole.settings")
django.setup(set_prefix=False)

application = import_string("agentconsole.routing.application")  # it needs the loaded apps
