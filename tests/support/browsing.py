"""For browser tests, which share one run among many assertions: starting Chromium is what costs."""

from support.server import Reply

PASSWORD = 'p@ss w+rd/"&9-long'
LOGIN_FORM = """<form method=post action="{action}"><input name=user id=user><input name=pass id=pass type=password>
<button>Sign in</button></form>"""
FORM_LOGIN = {"path": "/login", "id_selector": "#user", "password_selector": "#pass", "submit_selector": "button"}


def page(body, script=""):
    head = '<!doctype html><html lang=en><link rel=icon href="data:,"><title>Sample</title>'
    return f"{head}{body}<script>{script}</script>"


def profile(server, defaults=None, **sections):
    bases = {"web_base": server.url, "api_base": server.url, "request_timeout_seconds": 20}
    return {
        "version": 1,
        "name": "sample",
        "defaults": bases | (defaults or {}),
        "roles": [{"name": "guest"}],
    } | sections


def account(name, **more):
    return {"name": name, "account": {"id": name, "password_env": "SAMPLE_PASSWORD"}} | more


def probes(role="guest", **checks):
    return [{"id": name, "role": role} | check for name, check in checks.items()]


def run_steps(cli, document, *steps, env=None, approve=()):
    """Run these steps, by default the browser probes, against the profile."""
    cli.write("profile.yaml", document)
    named = [{"id": f"step-{number}"} | step for number, step in enumerate(steps or [{"harness": "browser-probes"}])]
    cli.write("workflow.yaml", {"version": 1, "name": "sample", "profile": "profile.yaml", "steps": named})
    approvals = [word for name in approve for word in ("--approve", name)]
    env = {"SAMPLE_PASSWORD": PASSWORD} | (env or {})
    result = cli("run", "--workflow", "workflow.yaml", "--run-dir", "run", *approvals, env=env)
    assert (result.run_dir / "run.json").exists(), result.output
    return result


def verdict(result, check_id, role=None):
    row = result.row(check_id, role)
    return row["status"], row.get("reason", "")


class CookieLogin:
    """A login form at /login, and the sessions that it has handed out."""

    def __init__(self, server):
        self.sessions = {}
        self.issued = []
        server.on("GET /login", page(LOGIN_FORM.format(action="/login")))
        server.on("POST /login", self._log_in)

    def _log_in(self, request):
        if request.form["pass"] != PASSWORD:
            return page(LOGIN_FORM.format(action="/login"))
        return Reply(303, headers={"location": "/home", "set-cookie": self.cookie_for(request.form["user"])})

    def cookie_for(self, user):
        self.issued.append(f"cookie{len(self.issued)}of{user}0123456789")
        self.sessions[self.issued[-1]] = user
        return f"sid={self.issued[-1]}; Path=/; HttpOnly"

    def user(self, request):
        return self.sessions.get(request.headers.get("cookie", "").partition("sid=")[2].partition(";")[0])

    def only(self, answer):
        """An answer, given the user, for those who are logged in."""
        return lambda request: (
            answer(user) if (user := self.user(request)) else Reply(302, headers={"location": "/login"})
        )
