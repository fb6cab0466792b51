"""A real Ray cluster on loopback, in a process of its own. The head has no cores for tasks.

The `ray start` command is not used: with usage reporting off it still reports that fact, and asks
the clouds' metadata addresses where it runs.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.command import PATIENCE
from tokcli.engine.distributed.ray_backend import PLAIN_NODE, configured_ray, without_probes

_ANSWER = "answer: "


class RayCluster:
    def __init__(self, process, token):
        self._process = process
        self.env = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token}
        self.address = self._answer()

    def add_worker(self):
        self._ask("add")

    def kill_worker(self):
        self._ask("kill")

    def _ask(self, command):
        print(command, file=self._process.stdin, flush=True)
        self._answer()

    def _answer(self):
        line = next(line for line in self._process.stdout if line.startswith(_ANSWER))
        return line.removeprefix(_ANSWER).strip()


@contextlib.contextmanager
def started():
    token = os.urandom(32).hex()
    # Not under pytest's own folder, whose path is too long for Ray's sockets.
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder,
        subprocess.Popen(
            [sys.executable, "-m", __name__, folder],
            cwd=Path(__file__).parent.parent,
            env=os.environ | {"RAY_AUTH_TOKEN": token},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process,
    ):
        try:
            yield RayCluster(process, token)
        finally:
            process.stdin.close()
            process.wait(PATIENCE)


def _serve(ray, folder):
    from ray.cluster_utils import Cluster

    # Ray notes a cluster's address in its default folder, whatever `temp_dir` says.
    os.environ["RAY_TMPDIR"] = folder
    os.makedirs(os.path.join(folder, "ray"), exist_ok=True)
    node = {**PLAIN_NODE, "node_ip_address": "127.0.0.1", "temp_dir": folder}
    quick_to_notice = {"health_check_period_ms": 500}
    cluster, workers = Cluster(), []
    try:
        with without_probes(ray):
            cluster.add_node(num_cpus=0, no_monitor=True, _system_config=quick_to_notice, **node)
        print(_ANSWER + cluster.address, flush=True)
        for command in sys.stdin:
            if command == "add\n":
                workers.append(cluster.add_node(num_cpus=1, **node))
            else:
                cluster.remove_node(workers.pop(), allow_graceful=False)
            print(_ANSWER, flush=True)
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    with configured_ray(on_loopback=True) as ray:
        _serve(ray, sys.argv[1])
