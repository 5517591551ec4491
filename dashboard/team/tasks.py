from celery import shared_task

from dashboard import mail
from dashboard.team import resets


@shared_task(autoretry_for=(mail.TemporaryFailure,), retry_backoff=20, max_retries=4)
def send_reset(address: str) -> None:
    """A job, so that the page takes no longer for an address that has an account."""
    resets.send(address)
