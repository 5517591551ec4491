from django.apps import AppConfig
from django.db.models.signals import post_save


class Monitoring(AppConfig):
    name = "cachewatch.monitoring"

    def ready(self) -> None:
        from cachewatch.monitoring import intake

        post_save.connect(intake.count, sender="ingest.Batch")
