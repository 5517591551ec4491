"""The product's settings, on a scratch data folder."""

import atexit
import os
import shutil
import tempfile
from urllib.parse import urlsplit

os.environ["CACHEWATCH_DATA_DIR"] = tempfile.mkdtemp(prefix="cachewatch-test-")
atexit.register(shutil.rmtree, os.environ["CACHEWATCH_DATA_DIR"], ignore_errors=True)
if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and (broker := os.environ.get("CACHEWATCH_BROKER_URL")):
    # A Redis database each, or one test's worker would take another's jobs.
    os.environ["CACHEWATCH_BROKER_URL"] = urlsplit(broker)._replace(path=f"/{int(worker[2:]) + 1}").geturl()

from cachewatch.settings import *  # noqa: F403
from cachewatch.settings import DATA_DIR, DATABASES

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, since locking and the write-ahead log do not exist in memory.
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}
else:
    DATABASES["default"]["TEST"] = {"NAME": f"cachewatch_test_{os.getpid()}"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Static files are served from their sources, uncollected.
STORAGES = {"staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}}
STATIC_ROOT = None
WHITENOISE_USE_FINDERS = True
# Threads that tests start must not keep the test database open.
DATABASES["default"]["CONN_MAX_AGE"] = 0
