"""How `cachewatch web` runs gunicorn. Nothing is preloaded, since Polars hangs in a forked child."""

wsgi_app = "cachewatch.wsgi:application"
worker_class = "cachewatch.gunicorn_worker.Worker"
proc_name = "cachewatch"
loglevel = "warning"
# The first start on a machine compresses the static files.
timeout = 120
graceful_timeout = 20
# Longer than proxies keep an idle connection, so that they close it first.
keepalive = 75
limit_request_line = 8190
control_socket_disable = True
# cachewatch.proxy decides whose headers to believe.
forwarded_allow_ips = ""
