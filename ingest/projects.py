from itertools import count

from django.db import IntegrityError
from django.utils.text import slugify

from ingest import database
from ingest.limits import MAX_LABEL
from ingest.models import Project


def get_or_create_project(name: str) -> Project:
    """Raises ValueError for a name that is empty, too long or not printable."""
    name = name.strip()
    if not 0 < len(name) <= MAX_LABEL or not name.isprintable():
        raise ValueError(f"A project's name must be 1 to {MAX_LABEL} printable characters.")
    try:
        return _find_or_create(name)
    except IntegrityError:  # another process took the name or the slug meanwhile
        return _find_or_create(name)


def _find_or_create(name: str) -> Project:
    if project := Project.objects.filter(name=name).first():
        return project
    with database.writing():
        return Project.objects.create(name=name, slug=free_slug(name))


def free_slug(name: str) -> str:
    stem = slugify(name)[:MAX_LABEL] or "project"
    taken = set(Project.objects.filter(slug__startswith=stem).values_list("slug", flat=True))
    slugs = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(slug for slug in slugs if slug not in taken)
