"""Runs examples/ray_data.py on a Ray of its own, whose worker is killed once: python on_ray.py FOLDER ARGUMENT..."""

import os
import signal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import ray
import ray_data

CALLS = Path(sys.argv[1], "calls")


class Doomed(ray_data.Teller):
    def __call__(self, batch):
        told = super().__call__(batch)
        with CALLS.open("a") as calls:
            print(os.getpid(), file=calls)
        if len(CALLS.read_text().split()) == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        return told


ray.cloudpickle.register_pickle_by_value(ray_data)  # as when it is the script
ray_data.Teller = Doomed
with TemporaryDirectory() as short:  # Ray's sockets go here, and a socket's path has at most 107 bytes.
    ray.init("local", num_cpus=1, num_gpus=0, include_dashboard=False, object_store_memory=100 << 20, _temp_dir=short)
    try:
        sys.exit(ray_data.main(sys.argv[2:]))
    finally:
        ray.shutdown()
