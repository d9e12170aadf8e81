"""A real PostgreSQL, with a database for each test."""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.services.install import installed
from tests.services.process import Process, free_port


class PostgreSQL:
    def __init__(self, *extra_settings):
        prefix = installed("postgresql")
        self.folder = Path(tempfile.mkdtemp(prefix="lakegraph-pg-"))
        self.port = free_port()
        self.names = (f"test_{number}" for number in itertools.count())
        options = {"cwd": self.folder}
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        data = self.folder / "data"
        # A linguistic collation, as in production, so that an ordering without COLLATE "C" shows.
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
        initdb = [prefix / "bin/initdb", "-D", data, "-U", "postgres", "-A", "trust", "-N", *locale]
        subprocess.run(initdb, check=True, capture_output=True, **options)
        settings = [
            "listen_addresses=127.0.0.1",
            "unix_socket_directories=",
            "fsync=off",
            # These two would send pages to the disk even so.
            "checkpoint_flush_after=0",
            "bgwriter_flush_after=0",
            "timezone=Etc/GMT+9",
            *extra_settings,
        ]
        flags = [word for setting in settings for word in ("-c", setting)]
        command = [prefix / "bin/postgres", "-D", data, "-p", self.port, *flags]
        self.process = Process(command, self.folder / "log", **options).wait_until(self._answers)

    def url(self, database):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def create_database(self, like=None):
        """Answers its URL. It is empty, or a copy of the database whose URL is `like`."""
        name, template = next(self.names), _name_in(like) if like else "template1"
        self._run(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY file_copy")
        return self.url(name)

    def move_database(self, url, folder):
        """Puts its files in an empty folder."""
        shutil.chown(folder, self.folder.stat().st_uid)
        self._run(f"CREATE TABLESPACE {_name_in(url)} LOCATION '{folder}'")
        self._run(f"ALTER DATABASE {_name_in(url)} SET TABLESPACE {_name_in(url)}")

    def drop_database(self, url):
        self._run(f"DROP DATABASE {_name_in(url)} WITH (FORCE)")
        self._run(f"DROP TABLESPACE IF EXISTS {_name_in(url)}")

    def tool(self, name, *arguments):
        """Runs a client program, such as pg_dump."""
        command = [installed("postgresql") / "bin" / name, *arguments]
        ended = subprocess.run(command, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr

    def stop(self):
        self.process.stop(signal.SIGINT)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _run(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _answers(self):
        try:
            psycopg.connect(self.url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True


def _name_in(url):
    return url.rpartition("/")[2]
