"""A request's life: it is opened, decided, modified and closed here."""
