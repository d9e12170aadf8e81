"""Calls MCP's tools as a user. Each reply is checked against its schema and its budget."""

import json
from functools import cache

from jsonschema import Draft202012Validator

VERSION = "2026-07-28"
META = {
    "io.modelcontextprotocol/protocolVersion": VERSION,
    "io.modelcontextprotocol/clientCapabilities": {},
}


def message(method, **params):
    """The headers and the body of one request."""
    headers = {"Accept": "application/json", "MCP-Protocol-Version": VERSION, "Mcp-Method": method}
    headers |= {"Mcp-Name": params["name"]} if "name" in params else {}
    return headers, {
        "jsonrpc": "2.0",
        "id": 1,
        "method": method,
        "params": params | {"_meta": META},
    }


@cache
def _validator(schema):
    return Draft202012Validator(json.loads(schema))


class Assistant:
    def __init__(self, client, budget=12_000):
        self._client, self._budget, self._schemas = client, budget, None
        self.replies = []

    def post(self, method="tools/list", headers=None, **params):
        own, body = message(method, **params)
        sent = self._client.headers | own | (headers or {})
        return self._client.http.post("/mcp", json=body, headers=sent)

    def tools(self):
        return {tool["name"]: tool for tool in self.post().json()["result"]["tools"]}

    def _result(self, tool, arguments):
        result = self.post("tools/call", name=tool, arguments=arguments).json()["result"]
        (block,) = result["content"]
        assert len(block["text"].encode()) <= self._budget
        self.replies.append(json.loads(block["text"]))
        return result

    def call(self, tool, name=None, **arguments):
        result = self._result(tool, arguments | ({"name": name} if name else {}))
        reply = self.replies[-1]
        assert not result.get("isError"), reply
        assert result["structuredContent"] == reply
        self._schemas = self._schemas or self.tools()
        _validator(json.dumps(self._schemas[tool]["outputSchema"])).validate(reply)
        assert reply["complete"] == (not reply.keys() & {"warnings", "more"})
        return reply

    def failure(self, tool, name=None, **arguments):
        result = self._result(tool, arguments | ({"name": name} if name else {}))
        assert result["isError"], self.replies[-1]
        return self.replies[-1]

    def pages(self, tool, name=None, **arguments):
        pages = [self.call(tool, name, **arguments)]
        while cursor := pages[-1].get("next_cursor"):
            pages.append(self.call(tool, name, **arguments, cursor=cursor))
        return pages

    def listed(self, key, tool, name=None, **arguments):
        """One list of a reply, from all of its pages."""
        return joined(self.pages(tool, name, **arguments), key)


def joined(pages, key):
    return [item for page in pages for item in page.get(key, ())]


def names_in(items):
    return [item["name"] for item in items]
