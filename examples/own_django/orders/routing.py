class ShopRouter:
    """Keeps the shop's tables in its database, and the console's out of it."""

    def db_for_read(self, model, **hints):
        return "shop" if model._meta.app_label == "orders" else None

    db_for_write = db_for_read

    def allow_migrate(self, db, app_label, **hints):
        return (db == "shop") == (app_label == "orders")
