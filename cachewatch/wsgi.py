import gc
import os
import sys

import django
from django.core.handlers.wsgi import WSGIHandler

from cachewatch import static_files
from cachewatch.chunked import with_length
from cachewatch.proxy import behind_proxy

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cachewatch.settings")
django.setup(set_prefix=False)
static_files.collect()
application = behind_proxy(with_length(WSGIHandler()))

# A page gives up the interpreter lock for each of hundreds of Polars and database calls, and beside a busy
# thread would wait this long each time to have it back.
sys.setswitchinterval(0.0005)
# What was imported stays, so collections need not walk it.
gc.freeze()
