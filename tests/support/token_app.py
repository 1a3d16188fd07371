"""A tiny application with token logins, and a profile for it that each test adds its own checks to."""

import itertools
import textwrap

import yaml
from support.server import Reply

PASSWORDS = {"boss": "boss-password-1", "clerk": "clerk-password-1"}


class TokenApp:
    def __init__(self, cli, server):
        self.cli, self.server = cli, server
        self.tokens = {}
        self.passwords = dict(PASSWORDS)
        self.env = {f"{name.upper()}_PASSWORD": password for name, password in PASSWORDS.items()}
        self._numbers = itertools.count(1)
        server.on("POST /api/login", self._log_in)
        server.on("GET /api/me", lambda request: {"login": who} if (who := self.who(request)) else 401)

    def _log_in(self, request):
        name = request.json["user"]
        if request.json["password"] != self.passwords[name]:
            return Reply(401, {"error": "wrong password"})
        token = f"tok-{name}-{next(self._numbers):04}-a1b2c3d4"
        self.tokens[token] = name
        return {"token": token}

    def who(self, request):
        return self.tokens.get(request.headers.get("authorization", "").removeprefix("Bearer "))

    def only_for(self, *names, body=None, otherwise=403):
        """An answer that those users get, that others are refused, and that gives 401 without a session."""

        def answer(request):
            who = self.who(request)
            return 401 if who is None else (body or {"ok": True}) if who in names else otherwise

        return answer

    def profile(self, text="", **sections):
        profile = {
            "version": 1,
            "name": "depot",
            "defaults": {"api_base": f"{self.server.url}/api", "web_base": self.server.url},
            "api_login": {
                "path": "/login",
                "body": {"user": "${account.id}", "password": "${account.password}"},
                "token_path": "token",
                "whoami": {"path": "/me", "expect": {"json": {"$.login": "${account.id}"}}},
            },
            "roles": [
                *(
                    {"name": name, "account": {"id": name, "password_env": f"{name.upper()}_PASSWORD"}}
                    for name in PASSWORDS
                ),
                {"name": "anonymous"},
            ],
        }
        profile["defaults"] |= sections.pop("defaults", {})
        head = yaml.safe_dump({key: value for key, value in (profile | sections).items() if value is not None})
        return self.cli.write("profile.yaml", head + textwrap.dedent(text))

    def api(self, text="", *args, **sections):
        """Write the profile and run its read-only checks."""
        self.profile(text, **sections)
        run_dir = f"run-{next(self._numbers)}"
        return self.cli("api", "--config", "profile.yaml", "--run-dir", run_dir, *args, env=self.env)

    def workflow(self, *steps):
        return self.cli.write(
            "workflow.yaml", {"version": 1, "name": "w", "profile": "profile.yaml", "steps": list(steps)}
        )

    def run(self, *args):
        return self.cli("run", "--workflow", "workflow.yaml", "--run-dir", "run", *args, env=self.env)

    def resume(self, *args):
        return self.cli("resume", "--run-dir", "run", *args, env=self.env)
