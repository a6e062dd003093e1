"""What every benchmark needs."""

import json
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent


def seconds(action, *args):
    start = time.perf_counter()
    action(*args)
    return time.perf_counter() - start


def median(action, tries=5):
    action()
    return statistics.median(seconds(action) for _ in range(tries))


def megabytes(field="VmHWM"):
    """The peak, or with VmRSS the present. getrusage's peak is inherited from the parent process."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def child(script, *arguments):
    """The last line that a script prints, as JSON."""
    result = subprocess.run([sys.executable, HERE / script, *map(str, arguments)], capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{script} {arguments} ended with {result.returncode}:\n{result.stderr}")
    return json.loads(result.stdout.splitlines()[-1])


def ms(value):
    return f"{value * 1000:,.{0 if value >= 0.01 else 1 if value >= 0.001 else 2}f} ms"


def table(header, rows):
    """In Markdown, each row as soon as it is measured."""
    for row in (header, ["---"] * len(header)):
        print(f"| {' | '.join(row)} |")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()
