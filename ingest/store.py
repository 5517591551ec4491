"""The one write path: when `store` returns, the records are durable and their work is on the books."""

import zlib
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import msgspec

from ingest import database, ledger, models
from ingest.models import Batch, Project
from ingest.records import Call, Deploy, Record, TaskEnd

_encoder = msgspec.json.Encoder()
_DEPLOY_NAMES = ("environment", "service", "release", "prompt", "prompt_version")


class Receipt(NamedTuple):
    accepted: int
    duplicates: int


class Parcel:
    """Records made ready to store, which keeps the transaction short. It holds calls in a tenth of their memory."""

    def __init__(self, project: Project, records: Sequence[Record], *, count_repeats: bool = True) -> None:
        """Without `count_repeats`, a repeated call counts as accepted, and filing enters the ids in bulk."""
        calls = [record for record in records if type(record) is Call]
        self.size = len(records)
        self.ends = [record for record in records if type(record) is TaskEnd] if len(calls) < self.size else []
        self.deploys = [record for record in records if type(record) is Deploy] if len(calls) < self.size else []
        self.batch = _batch(project, Batch.Kind.CALLS, calls) if calls else None
        named = calls if count_repeats else []
        self.entries = [(ledger.key_of(project.pk, call.id), call.at) for call in named if call.id]


def store(project: Project, records: Sequence[Record], *, count_repeats: bool = True) -> Receipt:
    return store_parcels(project, [Parcel(project, records, count_repeats=count_repeats)])


def store_parcels(project: Project, parcels: Sequence[Parcel]) -> Receipt:
    """Ids land all over the ledger, so many in one transaction write far less than each parcel's alone."""
    entries = sorted((entry for parcel in parcels for entry in parcel.entries), key=itemgetter(0))
    with database.writing():
        # A repeat is kept too: it may be the fuller record, which filing decides.
        duplicates = len(entries) - ledger.enter(entries) if entries else 0
        for parcel in parcels:
            if parcel.batch:
                parcel.batch.save()
            duplicates += _store_task_ends(project, parcel.ends) if parcel.ends else 0
            duplicates += _store_deploys(project, parcel.deploys) if parcel.deploys else 0
    return Receipt(sum(parcel.size for parcel in parcels) - duplicates, duplicates)


def _batch(project: Project, kind: str, records: Sequence[Record]) -> Batch:
    return Batch(project=project, kind=kind, size=len(records), lines=zlib.compress(_encoder.encode_lines(records), 1))


def _store_task_ends(project: Project, ends: list[TaskEnd]) -> int:
    columns = {"project_id": int, "task": str, "at": int, "outcome": str}
    rows = sorted((project.pk, end.task, end.at, end.outcome) for end in ends)
    new = database.insert(models.TaskEnd._meta.db_table, columns, rows)
    if new:
        _batch(project, Batch.Kind.TASK_ENDS, ends).save()
    return len(ends) - new


def _store_deploys(project: Project, deploys: list[Deploy]) -> int:
    texts = (*_DEPLOY_NAMES, "url", "description")
    columns = {"project_id": int, "key": int, "at": int} | dict.fromkeys(texts, str)
    rows = [
        (project.pk, _deploy_key(deploy), deploy.at, *(getattr(deploy, name) for name in texts))
        for deploy in deploys
        if deploy.timed or not _is_running(project, deploy)
    ]
    new = database.insert(models.Deploy._meta.db_table, columns, sorted(rows))
    if new:
        _batch(project, Batch.Kind.DEPLOYS, deploys).save()
    return len(deploys) - new


def _deploy_key(deploy: Deploy) -> int:
    return database.hash64("\0".join([str(deploy.at), *(getattr(deploy, name) for name in _DEPLOY_NAMES)]))


def _is_running(project: Project, deploy: Deploy) -> bool:
    """A deploy without a time that names what already runs there is a retry."""
    there = project.deploys.filter(environment=deploy.environment, service=deploy.service, prompt=deploy.prompt)
    running = there.order_by("-at").values_list("release", "prompt_version").first()
    return running == (deploy.release, deploy.prompt_version)
