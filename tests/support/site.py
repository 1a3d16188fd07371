"""A small application whose routes each test makes up."""

from support.server import Reply


class Site:
    """A server with the roles boss, alice and bob, who log in with a header, and a profile for it."""

    def __init__(self, cli, server):
        self.cli, self.server = cli, server
        self.profile = {
            "version": 1,
            "name": "site",
            "defaults": {"api_base": f"{server.url}/api", "web_base": server.url},
            "api_login": {"type": "headers", "send": {"X-User": "${account.id}"}, "whoami": {"path": "/me"}},
            "roles": [
                *({"name": name, "account": {"id": name}} for name in ("boss", "alice", "bob")),
                {"name": "anonymous"},
            ],
        }
        self.only("GET /api/me", "boss alice bob", {"ok": True})

    def only(self, route, users, answer):
        def reply(request):
            if request.headers.get("x-user") not in users.split():
                return Reply(403, {"error": "no"})
            return answer(request) if callable(answer) else answer

        self.server.on(route, reply)

    def describe(self, *paths, **described):
        operations = {path: {"get": {}} for path in paths} | described
        self.cli.write("openapi.yaml", {"openapi": "3.0.3", "servers": [{"url": "/api"}], "paths": operations})
        self.profile["openapi"] = "openapi.yaml"

    def discover(self, *args, env=None):
        self.cli.write("profile.yaml", self.profile)
        return self.cli("discover", "--config", "profile.yaml", *args, env=env)

    def found(self, *args, env=None):
        result = self.discover("--json", *args, env=env)
        assert result.exit_code == 0, result.output
        return result.json | {"rows": {row["id"]: row for row in result.json["rows"]}}

    def statuses(self, run_dir="run", **keys):
        self.cli.write("profile.yaml", self.profile | keys)
        return {row["status"] for row in self.cli("all", "--config", "profile.yaml", "--run-dir", run_dir).rows}
