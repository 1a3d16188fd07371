import pytest
from support.site import Site

TEXT = "Sale of the north pier"


class PrivateSite(Site):
    """Alice's note 7 is private. Bob has a note 8 of his own."""

    text = TEXT

    def __init__(self, cli, server):
        super().__init__(cli, server)
        self.notes = {7: {"id": 7, "title": TEXT, "owner": "alice"}, 8: {"id": 8, "title": "Lunch", "owner": "bob"}}
        self.entry = {"id": "pier", "text": TEXT, "allow": ["boss", "alice"]}
        self.profile["private"] = [self.entry]
        self.profile["access"] = [{"id": "list", "path": "/notes", "allow": ["boss", "alice", "bob"]}]
        self.for_members("GET /api/notes", lambda request: {"items": self.notes_of(request)})
        self.for_members(r"GET /api/notes/(\d+)", self.one)

    def for_members(self, route, answer):
        self.only(route, "boss alice bob", answer)

    def notes_of(self, request):
        return [each for each in self.notes.values() if request.headers["x-user"] in ("boss", each["owner"])]

    def one(self, request):
        return next((each for each in self.notes_of(request) if str(each["id"]) == request.groups[0]), 404)

    def routes(self, *lines):
        self.cli.write("routes.txt", "\n".join(lines))
        self.profile["surfaces"] = {"routes": "routes.txt"}

    def run(self, *steps, flags=()):
        self.cli.write("profile.yaml", self.profile)
        self.cli.write("workflow.yaml", {"version": 1, "name": "w", "profile": "profile.yaml", "steps": [*steps]})
        self.runs = getattr(self, "runs", 0) + 1
        return self.cli("run", "--workflow", "workflow.yaml", "--run-dir", f"run{self.runs}", *flags)

    def probe(self, *probes, **step):
        self.profile["api_probes"] = [{"id": f"probe{at}", **each} for at, each in enumerate(probes)]
        approvals = [f"--approve={step['approval']}"] if "approval" in step else []
        return self.run({"id": "probes", "harness": "api-probes", **step}, flags=approvals)

    def scan(self, **step):
        approvals = [f"--approve={step['approval']}"] if "approval" in step else []
        return self.run({"id": "scan", "harness": "leak-scan", **step}, flags=approvals)

    @staticmethod
    def hits(result, status="FAIL"):
        return {
            (row["role"], row["sighting"]["route"])
            for row in result.rows
            if "sighting" in row and row["status"] == status
        }


@pytest.fixture
def site(cli, server):
    return PrivateSite(cli, server)
