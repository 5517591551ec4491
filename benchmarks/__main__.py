"""Measures Cachewatch, and MLflow beside it, on Linux: python -m benchmarks [PART...]"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import ingest, pages

PARTS = {
    "otlp": ingest.against_mlflow,
    "json": ingest.json_requests,
    "sustained": ingest.sustained,
    "commands": ingest.commands,
    "awkward": ingest.awkward,
    "pages": pages.at_ten_million,
    "mlflow-series": pages.mlflow_series,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
parser.add_argument(
    "--postgres", metavar="URL", default="", help="a server to make scratch databases on, in place of SQLite"
)
parser.add_argument("--seconds", type=float, default=30, help="the length of a burst")
parser.add_argument("--repeats", type=int, default=20, help="of each page")
parser.add_argument(
    "--mlflow",
    type=Path,
    default=Path(tempfile.gettempdir(), "cachewatch-mlflow"),
    help="its environment, made if need be",
)
parser.add_argument("--keep", type=Path, help="a backup file that keeps the ten million calls between runs")
parser.add_argument("--redis", metavar="URL", default="", help="with --postgres: run web, worker and beat apart")
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"no such part: {', '.join(sorted(unknown))}")

database = "PostgreSQL and Redis" if options.redis else "PostgreSQL" if options.postgres else "SQLite"
print(f"{database}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
for name in options.parts or PARTS:
    print(name, flush=True)
    PARTS[name](options)
