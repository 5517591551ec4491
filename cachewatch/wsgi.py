import os

import django
from django.core.handlers.wsgi import WSGIHandler

from cachewatch import static_files

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cachewatch.settings")
django.setup(set_prefix=False)
static_files.collect()
application = WSGIHandler()
