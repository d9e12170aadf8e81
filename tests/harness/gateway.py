"""A gateway in this process, reached through its HTTP routes."""

import asyncio
import threading
from contextlib import contextmanager

from sqlalchemy import event
from starlette.testclient import TestClient

from gateway.app import BACKGROUND, create_app
from gateway.auth.tokens import LocalKey
from gateway.config import config_from
from gateway.execution import SCHEMA

MUTATIONS = SCHEMA._schema.mutation_type.fields


def ref(subject):
    """A dotted path, or a Ref as it is."""
    return {"path": subject.split(".")} if isinstance(subject, str) else subject


def names(connection, field="name"):
    return [node[field] for node in connection["nodes"]]


def only_error(reply):
    """The one error of a reply, with its extensions beside its message."""
    (error,) = reply["errors"]
    return error | error["extensions"]


class Client:
    path = "/graphql"

    def __init__(self, http, token):
        self.http = http
        self.headers = {"Authorization": f"Bearer {token}"}

    def reply(self, query, **variables):
        """Its data and errors."""
        reply = self.whole_reply(query, **variables)
        reply.pop("extensions", None)
        return reply

    def whole_reply(self, query, **variables):
        body = {"query": query, "variables": variables}
        return self.http.post(self.path, json=body, headers=self.headers).json()

    def ask(self, query, **variables):
        """The value of the query's one root field."""
        reply = self.reply(query, **variables)
        assert "errors" not in reply, reply
        (value,) = reply["data"].values()
        return value

    def error(self, query, **variables):
        return only_error(self.reply(query, **variables))

    def entity_reply(self, subject, fields, on="Entity"):
        query = f"query($ref: Ref!) {{ entity(ref: $ref) {{ ... on {on} {{ {fields} }} }} }}"
        return self.reply(query, ref=ref(subject))

    def get(self, subject, fields="urn", on="Entity"):
        reply = self.entity_reply(subject, fields, on)
        assert "errors" not in reply, reply
        return reply["data"]["entity"]

    def table(self, subject, fields="urn"):
        return self.get(subject, fields, "Table")

    def columns(self, subject):
        return names(self.get(subject, "columns { nodes { name } }", "Dataset")["columns"])

    def tables(self, schema):
        return names(self.get(schema, "tables { nodes { name } }", "Schema")["tables"])

    def tags(self, subject):
        return [tag["name"] for tag in self.get(subject, "tags { name }")["tags"]]

    def listed(self, *kinds, field="qualifiedName"):
        query = f"""query($k: [EntityKind!]) {{ entities(kinds: $k, first: 1000) {{
            nodes {{ {field} }} }} }}"""
        return names(self.ask(query, k=kinds or None), field)

    def mutation_reply(self, mutation, subject, fields="__typename", **given):
        (type_,) = (each.type for each in MUTATIONS[mutation].args.values())
        query = f"mutation($input: {type_}) {{ {mutation}(input: $input) {{ {fields} }} }}"
        return self.reply(query, input={"ref": ref(subject), **given})

    def mutate(self, mutation, subject, fields="__typename", **given):
        reply = self.mutation_reply(mutation, subject, fields, **given)
        assert "errors" not in reply, reply
        return reply["data"][mutation]

    def sync(self, **given):
        query = "mutation($i: SyncInput!) { sync(input: $i) { syncs { name state heldCatalogs } } }"
        return self.ask(query, i=given)["syncs"]

    def post(self, *events):
        reply = self.http.post("/api/v1/lineage/batch", json=events, headers=self.headers)
        assert reply.json().get("status") == "success", reply.text


class Gateway:
    def __init__(self, folder, sections):
        self.config = config_from(sections, folder)
        self.http = TestClient(create_app(self.config))

    def __enter__(self):
        self.http.__enter__()
        self.installation = self.http.app_state["installation"]
        return self

    def __exit__(self, *details):
        self.http.__exit__(*details)

    def client(self, token):
        return Client(self.http, token)

    def user(self, name, *roles, groups=("staff",), workspace="default"):
        return self.client(LocalKey(self.config.auth.key_file).sign(name, roles, groups, workspace))

    @property
    def admin(self):
        return self.user("ada", "platform_admin")

    @property
    def member(self):
        return self.user("mel")

    @property
    def analyst(self):
        return self.user("analyst", groups=())

    def call(self, function, *arguments):
        """Awaits something on the gateway's own event loop."""
        return self.http.portal.call(function, *arguments)

    @contextmanager
    def recording_statements(self, *, cold=False):
        """Background work is stopped for good, since it asks the store whenever it wakes.

        `cold` empties the cache of records, which the server may have preloaded by then.
        """
        self.call(self._stop_background_work)
        if cold:
            self.installation.store.cache.clear()
        statements = []

        def record(_connection, _cursor, statement, *_):
            if not statement.startswith(("BEGIN", "SET ")):
                statements.append(statement)

        database = self.installation.store.database
        event.listen(database, "before_cursor_execute", record)
        yield statements
        event.remove(database, "before_cursor_execute", record)

    async def _stop_background_work(self):
        tasks = [task for task in asyncio.all_tasks() if task.get_name() == BACKGROUND]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        # What they had begun on the store's threads runs on.
        store, all_idle = self.installation.store, threading.Barrier(self.config.store.readers)
        await asyncio.gather(*(store.on_thread(all_idle.wait) for _ in range(all_idle.parties)))
        await store.write(lambda _: None)

    def record_engine_calls(self):
        """A list that gains the name of each question put to an engine from now on."""
        calls = []

        def recorded(name, method):
            return lambda *arguments: calls.append(name) or method(*arguments)

        for engine in self.installation.router.engines.values():
            for name in dir(engine.client):
                if name.startswith(("list_", "describe_", "check_")):
                    setattr(engine.client, name, recorded(name, getattr(engine.client, name)))
        return calls
