"""The worker's entry: call the task named on the command line, and print its answer as JSON."""

import json
import sys
from importlib import import_module


def main() -> None:
    task, request = sys.argv[1:]
    module, function = task.split(".")
    answer = getattr(import_module(f"benchmarks.worker.{module}"), function)(**json.loads(request))
    print(f"\n{json.dumps(answer)}")
