"""The console's settings, plus the shop's own app and database."""

import dj_database_url

from agentconsole.settings import *  # noqa: F403
from agentconsole.settings import DATABASES, INSTALLED_APPS

INSTALLED_APPS += ["orders"]
DATABASES["shop"] = dj_database_url.config("SHOP_DATABASE_URL")
DATABASE_ROUTERS = ["orders.routing.ShopRouter"]
