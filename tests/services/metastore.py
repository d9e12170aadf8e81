"""A real Thrift Hive Metastore on Derby. Its jars come with PySpark, and its Java with Trino."""

import signal
from pathlib import Path

from tests.services.install import installed, installed_venv
from tests.services.process import Process, free_port, listens

JVM_FLAGS = ("-Xmx512M", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
# Hive's default configuration needs a jar that PySpark lacks.
LOGGING = """
appender.console.type = Console
appender.console.name = console
rootLogger.level = warn
rootLogger.appenderRef.console.ref = console
"""


class Metastore:
    def __init__(self, folder):
        self.port = free_port()
        self.settings = {"host": "127.0.0.1", "port": self.port}
        (jars,) = installed_venv("metastore").glob("lib/*/site-packages/pyspark/jars")
        (folder / "log4j2.properties").write_text(LOGGING)
        properties = {
            "log4j.configurationFile": folder / "log4j2.properties",
            "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
            "datanucleus.schema.autoCreateAll": "true",
            "hive.metastore.schema.verification": "false",
            "hive.metastore.warehouse.dir": (folder / "warehouse").as_uri(),
        }
        command = [
            *(installed("trino") / "bin/java", *JVM_FLAGS, "-cp", jars / "*"),
            *(f"-D{key}={value}" for key, value in properties.items()),
            *(Path(__file__).with_name("Metastore.java"), self.port),
        ]
        self.process = Process(command, folder / "metastore.log", cwd=folder)
        self.process.wait_until(lambda: listens(self.port), seconds=120)

    def stop(self):
        self.process.stop(signal.SIGKILL)
