"""Starts the real Gitea and Django applications."""

import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dotenv import dotenv_values

LAUNCH = Path(__file__).resolve().parents[1] / "apps" / "launch"


@dataclass
class App:
    url: str
    env: dict  # BASE_URL, and the password and token of BOSS, ALICE and BOB.
    data: Path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def launched(name, data):
    command = ["bash", str(LAUNCH / f"{name}.sh")]
    place = [str(free_port()), str(data)]
    subprocess.run([*command, "start", *place], check=True, stdout=subprocess.DEVNULL)
    try:
        env = dict(dotenv_values(data / "env"))
        yield App(env["BASE_URL"], env, data)
    finally:
        subprocess.run([*command, "stop", *place], check=True)
