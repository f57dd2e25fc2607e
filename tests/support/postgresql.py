"""Debian's PostgreSQL on a free loopback port."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.parts import free_port, program, wait_for


class PostgreSQL:
    """It can be stopped and started again with its data."""

    def __init__(self):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        self._programs = Path(found[-1] if found else program("initdb")).parent
        self._port = free_port()
        self._url = f"postgresql://test@127.0.0.1:{self._port}/postgres"
        # The server refuses to run as root, and pytest's own folders are closed to other users.
        self._folder = tempfile.mkdtemp(prefix="cabinsight-postgresql-")
        self._as_user = {"user": "nobody" if os.geteuid() == 0 else None, "cwd": self._folder}
        if self._as_user["user"]:
            shutil.chown(self._folder, "nobody")
        options = ["--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-locale"]
        subprocess.run(
            [self._programs / "initdb", *options, "data"], check=True, capture_output=True, **self._as_user
        )

    def start(self):
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self._port), "-k", "", "-F"]
        self._process = subprocess.Popen(
            [self._programs / "postgres", *options], stderr=subprocess.DEVNULL, **self._as_user
        )
        ready = [self._programs / "pg_isready", "--quiet", "--dbname", self._url]
        wait_for(lambda: subprocess.run(ready).returncode == 0)
        return self

    def stop(self):
        self._process.send_signal(signal.SIGINT)  # Without waiting for clients to leave.
        self._process.wait()

    def emptied(self):
        """Return the address of the one database. Making a new one for each test would take far longer."""
        with psycopg.connect(self._url, autocommit=True) as connection:
            connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        return self._url

    __enter__ = start

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)
