from typing import Any

from django.db import migrations

PARTITIONS = 32


def create(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "sqlite":
        # INTEGER makes the key the row id, so the table is its own index.
        editor.execute('CREATE TABLE ingest_seenid ("key" INTEGER PRIMARY KEY, "at" BIGINT NOT NULL)')
        return
    # Partitioned by key, not time: a retry may carry another timestamp. Each part is vacuumed alone.
    editor.execute(
        'CREATE TABLE ingest_seenid ("key" BIGINT PRIMARY KEY, "at" BIGINT NOT NULL) PARTITION BY HASH ("key")'
    )
    for number in range(PARTITIONS):
        editor.execute(
            f"CREATE TABLE ingest_seenid_{number} PARTITION OF ingest_seenid "
            f"FOR VALUES WITH (MODULUS {PARTITIONS}, REMAINDER {number})"
        )


def drop(apps: Any, editor: Any) -> None:
    editor.execute("DROP TABLE ingest_seenid")


class Migration(migrations.Migration):
    dependencies = [("ingest", "0001_initial")]
    operations = [migrations.RunPython(create, drop)]
