"""Scores blame on the project's own stories: python -m benchmarks.blame SEED..."""

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import msgspec

from tests.stories import STORIES, Draw

REPEATS = 3


def score(seeds):
    tally = defaultdict(list)
    for seed in seeds:
        cases = {
            f"{name} ({repeat})": make(Draw(seed * 10_000 + number * 10 + repeat))
            for number, (name, make) in enumerate(STORIES.items())
            for repeat in range(REPEATS)
        }
        findings = analyze(cases)
        for name, case in cases.items():
            for measure, met in case.marks([found for found in findings if found["environment"] == name]).items():
                tally[measure].append(met)
                if not met:
                    print(f"seed {seed} missed '{measure}': {name}", flush=True)
    for measure, met in tally.items():
        print(f"{measure}: {sum(met)}/{len(met)}")


def analyze(cases):
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "calls.jsonl")
        with path.open("wb") as file:
            file.writelines(msgspec.json.Encoder().encode_lines(case.records(name)) for name, case in cases.items())
        command = [sys.executable, "-m", "cachewatch", "analyze", "--json", path]
        return json.loads(subprocess.check_output(command))["findings"]


if __name__ == "__main__":
    score([int(seed) for seed in sys.argv[1:]] or [1])
