"""Django's settings, from the environment. docs/settings.md lists the variables."""

from datetime import timedelta
from pathlib import Path

from cachewatch import environment

DATA_DIR = environment.data_dir()
SECRET_KEY = environment.secret_key(DATA_DIR)
DEBUG = False

DATABASES = {"default": environment.database(DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
BROKER_URL = environment.broker_url()
PRICES_URL = environment.prices_url()
PRIVATE_DESTINATIONS = environment.private_destinations()

EMAIL_HOST, EMAIL_PORT, EMAIL_HOST_USER, EMAIL_HOST_PASSWORD, EMAIL_USE_TLS, EMAIL_USE_SSL = environment.mail_server()
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = environment.mail_sender()

# Without CACHEWATCH_BASE_URL, `serve` puts its own address here.
BASE_URL = "http://127.0.0.1:8000"
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *environment.allowed_hosts()]
if _public := environment.base_url():
    BASE_URL = f"{_public.scheme}://{_public.netloc.lower()}"
    ALLOWED_HOSTS.append(environment.bracketed(_public.hostname or ""))
    CSRF_TRUSTED_ORIGINS = [BASE_URL]
TRUSTED_PROXIES = environment.trusted_proxies()
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = BASE_URL.startswith("https:")
SECURE_SSL_HOST = BASE_URL.partition("://")[2]
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if SECURE_SSL_REDIRECT else 0
# Cookies ignore the port, so Django's stock names would clash with other apps on localhost.
SESSION_COOKIE_NAME = "cachewatch_session"

LOGIN_URL = "sign-in"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
PASSWORD_RESET_TIMEOUT = 3600
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=10)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_USERNAME_FORM_FIELD = "username"
AXES_USERNAME_CALLABLE = "dashboard.team.throttle.counted_as"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
AXES_VERBOSE = False
# The sign-in view does the work of django-axes' middleware.
SILENCED_SYSTEM_CHECKS = ["axes.W002"]

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "rest_framework",
    "drf_spectacular",
    "axes",
    "ingest",
    "analysis",
    "dashboard",
    "dashboard.alerts",
    "dashboard.reports",
    "cachewatch.monitoring",
]
MIDDLEWARE = [
    "cachewatch.monitoring.views.answer_probes",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "dashboard.security.content_security_policy",
    "dashboard.middleware.reads_go_first",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "dashboard.middleware.DatabaseOutage",
]
ROOT_URLCONF = "cachewatch.urls"
WSGI_APPLICATION = "cachewatch.wsgi.application"

# A wheel carries templates and static files inside the package; a checkout has them beside it.
_package = Path(__file__).parent
ASSETS = _package if (_package / "templates").is_dir() else _package.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "dashboard.context.navigation",
            ]
        },
    }
]
STATIC_URL = "/static/"
STATIC_ROOT = DATA_DIR / "collected-static"
STATICFILES_DIRS = [ASSETS / "static"]
STATICFILES_FINDERS = ["django.contrib.staticfiles.finders.FileSystemFinder", "dashboard.assets.PlotlyFinder"]
STORAGES = {"staticfiles": {"BACKEND": "whitenoise.storage.CompressedManifestStaticFilesStorage"}}

TIME_ZONE = "UTC"
USE_I18N = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        # A refused request and a short queue are routine.
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
        "axes": {"level": "ERROR"},
    },
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
}
SPECTACULAR_SETTINGS = {"TITLE": "Cachewatch", "VERSION": "1", "SERVE_INCLUDE_SCHEMA": False}
