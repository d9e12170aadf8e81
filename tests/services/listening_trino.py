"""A real Trino with Iceberg, access rules and its stock HTTP event listener. It has no logins."""

import json

import httpx
import trino

from tests.services.double import Double
from tests.services.process import eventually
from tests.services.trino import Coordinator


class EventRecorder(Double):
    """A second listener, which keeps Trino's events as they were sent."""

    def listener_file(self, folder):
        (file := folder / "recorder.properties").write_text(
            "event-listener.name=http\n"
            f"http-event-listener.connect-ingest-uri={self.url}\n"
            "http-event-listener.log-completed=true\n"
        )
        return file

    def answer(self, request):
        if b'"source":"lakegraph"' in request.body:
            self.own_event = request.body
            self.requests.remove(request)
        return 200, {}

    def event_of(self, sql, among):
        """The event of this statement, which is not among the first so many."""

        def arrived():
            events = (request.json for request in self.requests[among:])
            return next((each for each in events if each["metadata"]["query"] == sql), None)

        return eventually(arrived)


class ListeningTrino(Coordinator):
    """Its `url` is known before `listen` starts it, since the listener's file depends on that."""

    def __init__(self, folder, rules):
        super().__init__(folder, ("iceberg", "http-event-listener"))
        self.url = f"http://127.0.0.1:{self.port}"
        self.dbt_login = {"method": "none"}
        (folder / "etc/rules.json").write_text(json.dumps(rules))
        (folder / "metastore").mkdir()

    def listen(self, *listener_files):
        listeners = {"event-listener.config-files": ",".join(map(str, listener_files))}
        files = {
            "config": self._config(self.port) | listeners,
            "access-control": {
                "access-control.name": "file",
                "security.config-file": self.folder / "etc/rules.json",
            },
            "catalog/lake": {
                "connector.name": "iceberg",
                "iceberg.catalog.type": "TESTING_FILE_METASTORE",
                "hive.metastore.catalog.dir": f"file://{self.folder}/metastore",
            },
        }
        self._write(files)
        self.start()

    def run(self, sql, user="root", **defaults):
        def answered():
            try:
                with trino.dbapi.connect(self.url, user=user, **defaults) as connection:
                    return [connection.cursor().execute(sql).fetchall()]
            except trino.exceptions.TrinoQueryError as error:
                if error.error_name != "NO_NODES_AVAILABLE":
                    raise

        return eventually(answered, 60)[0]

    def _is_starting(self):
        return httpx.get(f"{self.url}/v1/info").json()["starting"]
