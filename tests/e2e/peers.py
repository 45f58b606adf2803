"""Other people's servers, run on loopback for one test."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import botocore.session
from harness import CLEAN_ENV, wait_for


def spare_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


@contextmanager
def serving(argv, port, log_path, env=CLEAN_ENV):
    """Runs a program that listens on `port`, and gives its URL."""

    def listening():
        assert server.poll() is None, log_path.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with (
        open(log_path, "w") as log,
        subprocess.Popen([str(word) for word in argv], env=env, stdout=log, stderr=log) as server,
    ):
        try:
            wait_for(listening, log_path.stem)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


@dataclass
class Moto:
    url: str

    def client(self, service):
        keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
        session = botocore.session.Session()
        return session.create_client(service, "us-east-1", endpoint_url=self.url, **keys)


@contextmanager
def running_moto(log_path):
    port = spare_port()
    env = CLEAN_ENV | {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
    env["MOTO_IAM_LOAD_MANAGED_POLICIES"] = "true"
    argv = [sys.executable, Path(__file__).with_name("moto_eks.py"), port]
    with serving(argv, port, log_path, env) as url:
        yield Moto(url)
