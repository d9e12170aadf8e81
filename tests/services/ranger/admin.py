"""Ranger Admin's accounts and policies, and the routes to them."""

import base64
import copy
import itertools
import json
import re
import threading
import uuid

from lakegraph.connectors.contract import RangerSettings
from lakegraph.governance.ranger.engine import Ranger
from lakegraph.model.limits import Limits
from tests.services.double import Double
from tests.services.ranger.merging import merged
from tests.services.ranger.plugin import Plugin
from tests.services.ranger.policies import (
    ALLOW,
    DENY,
    FILTERS,
    IMPLIED,
    KINDS,
    MARKERS,
    MASKS,
    NOT_DENY,
    TYPES,
    are_namesakes,
    are_twins,
    items_of,
    levels,
    types_of,
)
from tests.services.ranger.replies import Refusal, page_of, sparse
from tests.services.ranger.tags import TagStore

PASSWORD = "ranger-secret"
V2 = "public/v2/api"


class RangerDouble(TagStore, Double):
    """Its state is plain JSON, which a test may read or change in place."""

    def __init__(self, service="trino"):
        self.service = service
        # An account is an "admin", a "service admin" who may also download, a "downloader" or a
        # "user". The last two see and edit only the policies that are delegated to them.
        self.accounts = {"admin": "admin"}
        self.users = {"admin": [], "{USER}": [], "{OWNER}": []}
        self.groups = {"public"}
        self.roles = {}
        self.policies = []
        self.zones = {}
        self._history = {}
        self._ids = itertools.count(1)
        self._versions = {}
        self._lock = threading.RLock()
        super().__init__()

    @property
    def settings(self):
        return {"url": self.url, "user": "admin", "password": PASSWORD, "service": self.service}

    @property
    def writes(self):
        return [request for request in self.requests if request.method != "GET"]

    def client(self, **settings):
        return Ranger(RangerSettings(**self.settings | settings), Limits())

    def add_user(self, *names, groups=(), roles=()):
        self.groups.update(groups)
        for name in names:
            self.users[name] = list(groups)
        for role in roles:
            self.roles.setdefault(role, []).extend(names)

    def add_policy(self, path=None, *, tag=None, allow=(), deny=(), masks=(), filters=(), **fields):
        """On `path` (see `levels`) or on a tag. It makes the principals known."""
        policy = {
            "service": "tags" if tag else self.service,
            "name": f"seeded {len(self.policies) + 1}",
            "policyType": 1 if masks else 2 if filters else 0,
            "resources": {"tag": {"values": [tag]}} if tag else levels(path),
            ALLOW: list(allow),
            DENY: list(deny),
            MASKS: list(masks),
            FILTERS: list(filters),
        }
        policy = copy.deepcopy(policy | fields)
        for each in items_of(policy):
            self.users |= {name: [] for name in each.get("users", []) if name not in self.users}
            self.groups.update(each.get("groups", []))
            self.roles |= {name: [] for name in each.get("roles", []) if name not in self.roles}
        with self._lock:
            return self._save(policy)

    def edit_policy(self, policy_id, **fields):
        """As somebody does in Ranger's own pages."""
        with self._lock:
            old = self._policy(policy_id)
            return self._save(copy.deepcopy(old | fields), old)

    def add_zone(self, name, *paths, has_tag_service=False):
        resources = [{k: v["values"] for k, v in levels(path).items()} for path in paths]
        self.zones[name] = {"resources": resources, "containsAssociatedTagService": has_tag_service}

    def allows(self, user, groups, access, catalog, schema=None, table=None, column=None):
        """As the plugin decides, with every condition and schedule met. `any` is for listings."""
        names = [name for name in (catalog, schema, table, column) if name is not None]
        with self._lock:
            return Plugin(self, user, groups, names).allows(access)

    def answer(self, request):
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        account, _, password = base64.b64decode(secret).decode().partition(":")
        if scheme != "Basic" or account not in self.accounts or password != PASSWORD:
            return 401, {"statusCode": 401, "msgDesc": "Authentication Failed"}
        with self._lock:
            self._account, self._role = account, self.accounts[account]
            try:
                found = self._route(request, request.method, "/".join(request.parts[1:]))
            except Refusal as refusal:
                return refusal.reply
            return (204, b"") if found is None else (200, sparse(found))

    def _route(self, request, method, path):
        for route, handler in {
            f"GET {V2}/service/([^/]+)/policy": self._list,
            f"GET {V2}/service/([^/]+)/policy/(.+)": self._read_named,
            f"GET {V2}/policy/(\\d+)": self._read,
            f"POST {V2}/policy": lambda request: self._write(request.json),
            f"POST {V2}/policy/apply": self._apply,
            f"PUT {V2}/policy/(\\d+)": self._update,
            f"DELETE {V2}/policy/(\\d+)": self._delete,
            "GET plugins/policy/(\\d+)/version/(\\d+)": self._read_version,
            "GET plugins/secure/policies/download/(.+)": self._download_policies,
            "GET tags/secure/download/(.+)": self._download_tags,
            "GET xusers/users/userName/(.+)": self._read_user,
            f"GET {V2}/roles/user/(.+)": self._read_roles,
        }.items():
            if found := re.fullmatch(route, f"{method} {path}"):
                return handler(request, *found.groups())
        self._need("admin")
        return self._route_tags(request, method, path.split("/"))

    def _need(self, *roles):
        if self._role not in roles:
            raise Refusal("User doesn't have permission to perform this action", 403)

    def _own(self, service, status):
        if service != self.service:
            raise Refusal(f"service does not exist - name='{service}'", status)

    def _read_user(self, _, name):
        if name not in self.users:
            raise Refusal(f"{name} is Not Found")
        return {"name": name, "groupNameList": self.users[name]}

    def _read_roles(self, _, name):
        return [role for role, members in self.roles.items() if name in members]

    def _policy(self, policy_id):
        for policy in self.policies:
            if policy["id"] == int(policy_id):
                return policy
        raise Refusal(f"No policy found for id[{policy_id}]", code=3004)

    def _may_edit(self, policy):
        delegated = (each for each in policy.get(ALLOW, []) if each.get("delegateAdmin"))
        is_delegated = any(self._account in each.get("users", []) for each in delegated)
        return is_delegated or self._role in ("admin", "service admin")

    def _editable(self, policy):
        if not self._may_edit(policy):
            raise Refusal(f"User '{self._account}' does not have delegated-admin privilege", 403)
        return policy

    def _list(self, request, service):
        self._own(service, 400)
        state, zone = request.query.get("isEnabled"), request.query.get("zoneName", "")
        listed = [
            policy
            for policy in self.policies
            if (policy["service"], policy.get("zoneName", "")) == (service, zone)
            and state in (None, str(policy["isEnabled"]).lower())
            and self._may_edit(policy)
        ]
        return page_of(request, listed)

    def _read(self, _, policy_id):
        return self._editable(self._policy(policy_id))

    def _read_named(self, _, service, name):
        for policy in self.policies:
            if (policy["service"], policy["name"]) == (service, name):
                return self._editable(policy)
        raise Refusal("Not found", 404)

    def _read_version(self, _, policy_id, version):
        if found := self._history.get((int(policy_id), int(version))):
            return self._editable(found)
        raise Refusal(f"No policy found for given version: {version}")

    def _update(self, request, policy_id):
        if request.json.get("id") not in (None, int(policy_id)):
            raise Refusal("policyID mismatch")
        return self._write(request.json, self._policy(policy_id))

    def _delete(self, request, policy_id):
        self.policies.remove(self._read(request, policy_id))

    def _apply(self, request):
        sent = sparse(request.json)
        twin = next((each for each in self.policies if are_twins(each, sent)), None)
        if twin is None:
            if any(are_namesakes(each, sent) for each in self.policies):
                sent["name"] += str(next(self._ids))
            return self._write(sent)
        if request.query.get("mergeIfExists") == "false":
            return self._write(sent, twin)
        if sent.get("isDenyAllElse") and not twin["isDenyAllElse"]:
            raise Refusal("Merging with a policy that denies all else is not allowed!")
        return self._write(merged(copy.deepcopy(twin), sent), twin)

    def _write(self, policy, old=None):
        policy = sparse(policy)
        self._validate(policy, old)
        self._editable(policy)
        for kind, known in zip(KINDS, (self.users, self.groups, self.roles), strict=True):
            for name in {name for each in items_of(policy) for name in each.get(kind, [])}:
                if name not in known:
                    raise Refusal(
                        f"Operation denied. {kind[:-1].title()} name: {name} specified in policy "
                        "does not exist in ranger admin."
                    )
        return self._save(policy, old)

    def _validate(self, policy, old):
        self._own(policy.get("service"), 400)
        if len(policy["name"]) > 255:
            raise Refusal("Policy name should not be longer than 255 characters")
        if policy.get("zoneName") and policy["zoneName"] not in self.zones:
            raise Refusal("Zone does not exist", code=3033)
        if old and any(
            (old.get(k) or 0) != (policy.get(k) or 0) for k in ("zoneName", "policyType")
        ):
            raise Refusal("The zone and the type of a policy cannot be changed")
        for other in (each for each in self.policies if each is not old):
            if are_namesakes(other, policy):
                raise Refusal(f"Another policy has this name: policy-id=[{other['id']}]", code=3006)
            if are_twins(other, policy):
                text = f"Another policy has this resource: policy-name=[{other['name']}]"
                raise Refusal(text, code=3010)
        has_items = any(policy.get(key) for key in (ALLOW, DENY, MASKS, FILTERS))
        if not has_items and not policy.get("isAuditEnabled", True):
            raise Refusal("an item must be specified if audit isn't enabled", code=3008)
        if policy.get("isDenyAllElse") and (policy.get(DENY) or policy.get(NOT_DENY)):
            raise Refusal("Deny items are not supported if isDenyAllElse is set")
        for each in policy["resources"].values():
            if not each.get("values") or len(set(each["values"])) < len(each["values"]):
                raise Refusal("Values are missing or repeated")
        for each in items_of(policy):
            if not (each.get("accesses") or each.get("delegateAdmin")):
                raise Refusal("missing field[policy item accesses]", code=3002)
            if not any(each.get(kind) for kind in KINDS):
                raise Refusal("users, groups and roles were all empty", code=3020)
            if not types_of(each) <= {*TYPES, *IMPLIED}:
                raise Refusal("Invalid access type", code=3022)

    def _save(self, sent, old=None):
        """The version that was sent is ignored."""
        policy = {
            "policyType": 0,
            "policyPriority": 0,
            "serviceType": "trino",
            "isEnabled": True,
            "isAuditEnabled": True,
            "isDenyAllElse": False,
            **sparse(sent),
            "id": old["id"] if old else next(self._ids),
            "guid": old["guid"] if old else str(uuid.uuid4()),
            "version": old["version"] + 1 if old else 1,
        }
        for each in policy["resources"].values():
            each.update({"isExcludes": False, "isRecursive": False} | each)
        for each in items_of(policy):
            each.setdefault("delegateAdmin", False)
        self._history[policy["id"], policy["version"]] = copy.deepcopy(policy)
        if not old:
            self.policies.append(policy)
            return policy
        old.clear()
        old.update(policy)
        return old

    def _download_policies(self, request, service):
        self._own(service, 404)
        self._need("admin", "service admin", "downloader")
        own = [each for each in self.policies if each["service"] == service]
        for_tags = [each for each in self.policies if each["service"] == "tags"]
        return {
            "policyVersion": self._newer(request, "policies", [self.policies, self.zones]),
            "serviceName": service,
            "serviceDef": {
                "name": "trino",
                "accessTypes": [
                    {"name": n, "impliedGrants": IMPLIED.get(n)} for n in [*TYPES, "all"]
                ],
                "markerAccessTypes": [{"name": n, "impliedGrants": v} for n, v in MARKERS.items()],
            },
            "policies": [each for each in own if each["isEnabled"] and not each.get("zoneName")],
            "tagPolicies": {"policies": [each for each in for_tags if each["isEnabled"]]},
            "securityZones": {
                name: {**zone, "policies": [each for each in own if each.get("zoneName") == name]}
                for name, zone in self.zones.items()
            },
        }

    def _newer(self, request, kind, state):
        """The version follows the state, so a change that a test made in place counts too."""
        version, seen = self._versions.get(kind, (0, None))
        if seen != (text := json.dumps(state)):
            version += 1
            self._versions[kind] = version, text
        if request and request.query.get("lastKnownVersion") == str(version):
            unchanged = Refusal("No change since last update")
            unchanged.reply = 304, b""
            raise unchanged
        return version
