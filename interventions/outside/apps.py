from django.apps import AppConfig


class OutsideConfig(AppConfig):
    name = "interventions.outside"
    label = "console_outside"

    def ready(self) -> None:
        from interventions.outside import upkeep  # it imports models, which are only now loaded
        from sessions import ports

        ports.listeners.append(upkeep.listen)
        ports.sweeper_jobs.append(upkeep.sweep)
