"""Runs `collectstatic` for the user, whenever the files have changed."""

from pathlib import Path

import filelock
from django.conf import settings
from django.contrib.staticfiles import finders
from django.core.management import call_command


def collect() -> None:
    stamp = Path(settings.STATIC_ROOT).with_suffix(".stamp")
    sources = _describe_sources()
    with filelock.FileLock(settings.DATA_DIR / "locks" / "static"):
        if not (Path(settings.STATIC_ROOT).is_dir() and stamp.exists() and stamp.read_text() == sources):
            stamp.unlink(missing_ok=True)
            call_command("collectstatic", interactive=False, clear=True, verbosity=0)
            stamp.write_text(sources)


def _describe_sources() -> str:
    paths = sorted(Path(storage.path(name)) for finder in finders.get_finders() for name, storage in finder.list([]))
    return ascii([(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in paths])
