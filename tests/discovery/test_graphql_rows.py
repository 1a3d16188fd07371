"""`discover` and coverage on GraphQL."""

import pytest
import yaml
from graphql import GraphQLError, build_schema, graphql_sync
from support.browsing import page

SDL = """
type Query {
  notes(first: Int): NoteConnection
  note(id: ID, slug: String): Note
  noteBySlug(slug: String!): Note
  comments(noteId: ID!, order: Order!): [String!]
  lookup(id: ID!): Found
  search(input: Search!): Int
  bill(number: String!): String
  file(path: String!): String
  payroll: Int!
  audit: Int
  plans: Int
  vault: Int
  broken: Int
  syncNotes: Int
  resetPassword: Int
}
type Mutation { deleteNote(id: ID!): Boolean }
enum Order { NEWEST OLDEST }
input Search { limit: Int!, term: String }
type NoteConnection { edges: [NoteEdge!]! }
type NoteEdge { cursor: String!, node: Note! }
type Note { id: ID!, slug: String!, draft: String, rating: Int!, extra: Extra, publish: Boolean }
type Extra { colour: String, margin: Int }
type Missing { message: String! }
union Found = Missing | Note
"""
OWNERS = {"1": "alice", "2": "bob"}
EVERYBODY = ["boss", "alice", "bob"]


class Notes:
    """A GraphQL endpoint at /api/graphql, which keeps the names of the fields that it has resolved."""

    def __init__(self, site, *, introspection=("alice",)):
        self.resolved, self.introspection, self.schema = set(), introspection, build_schema(SDL)
        site.server.on("POST /api/graphql", self._answer)
        site.profile["graphql"] = ["/graphql"]

    def _answer(self, request):
        user, body = request.headers.get("x-user"), request.json
        if "__schema" in body["query"] and user not in self.introspection:
            return {"errors": [{"message": "Introspection is off."}]}
        keys = {"variable_values": body.get("variables"), "middleware": [self._record]}
        return graphql_sync(self.schema, body["query"], self._root(user), **keys).formatted

    def _record(self, resolve, parent, info, **arguments):
        self.resolved.add(info.field_name)
        return resolve(parent, info, **arguments)

    def _root(self, user):
        def only(users, value, code="FORBIDDEN"):
            def resolve(_, **arguments):
                if user not in users:
                    raise GraphQLError("No.", extensions={"code": code})
                return value(**arguments) if callable(value) else value

            return resolve

        def note(id):
            if user not in ("boss", OWNERS.get(id)):
                return None
            extra = {"colour": "red", "margin": 5 if user == "boss" else None}
            own = {"id": id, "slug": f"note-{id}", "draft": "Text" if id == "1" else None}
            return own | {"__typename": "Note", "rating": only(["boss"], 3), "extra": extra}

        edges = [{"cursor": "c", "node": note(id)} for id in OWNERS if note(id)]
        return {
            "notes": only(EVERYBODY, {"edges": edges}),
            "note": lambda _, id: note(id),
            "noteBySlug": lambda _, slug: note(slug.removeprefix("note-")),
            "comments": lambda _, **given: ["Good"] if note(given["noteId"]) else None,
            "lookup": lambda _, id: note(id) or {"__typename": "Missing", "message": "No."},
            "search": only(EVERYBODY, 0),
            "bill": only(["boss"], lambda number: "Paid" if number == "B-7" else None),
            "payroll": only(["boss"], 1),
            "audit": only(["boss"], 1, "access-denied"),
            "plans": only(["boss"], 1, "access-denied"),
            "vault": only([], 1),
            "broken": only(["boss"], 1, "INTERNAL_SERVER_ERROR"),
        }


def accepted(site):
    file = site.cli.folder / "access.yaml"
    file.write_text(file.read_text().replace(", draft: true", ""))
    return {row["graphql"]: row for row in yaml.safe_load(file.read_text())["access"] if "graphql" in row}


def test_each_query_field_and_each_withheld_inner_field_gets_a_row_that_passes(site):
    notes = Notes(site)
    site.profile["vars"] = {"number": "B-7"}

    found = site.found()

    rows, alices, bobs = accepted(site), ["boss", "alice"], ["boss", "bob"]
    assert {query: row["allow"] for query, row in rows.items()} == {
        "{notes(first: 20) {edges {node {id}}}}": EVERYBODY,
        "{note(id: 1) {id}}": alices,
        "{note(id: 2) {id}}": bobs,
        "{note(id: 1) {rating}}": ["boss"],
        "{note(id: 1) {extra {margin}}}": ["boss"],
        '{noteBySlug(slug: "note-1") {id}}': alices,
        '{noteBySlug(slug: "note-2") {id}}': bobs,
        "{comments(noteId: 1, order: NEWEST)}": alices,
        "{comments(noteId: 2, order: NEWEST)}": bobs,
        "{lookup(id: 1) {... on Note {id}}}": alices,
        "{lookup(id: 2) {... on Note {id}}}": bobs,
        "{search(input: {limit: 1})}": EVERYBODY,
        "{bill(number: ${number})}": ["boss"],
        "{payroll}": ["boss"],
        "{audit}": ["boss"],
        "{plans}": ["boss"],
        "{vault}": [],
        "{broken}": ["boss"],
    }
    assert rows["{audit}"]["denied"]["codes"][-1] == "access-denied"
    assert [query for query, row in rows.items() if "undecided" in row] == ["{broken}"]
    assert found["leftOut"]["no value for its arguments; give them in `vars`"] == ["QUERY /graphql file({path})"]
    assert found["leftAlone"] == ["QUERY /graphql resetPassword", "QUERY /graphql syncNotes"]
    assert not notes.resolved & {"deleteNote", "syncNotes", "resetPassword", "publish"}

    site.profile["include"] = ["access.yaml"]
    assert site.found()["rows"] == {}
    ran = site.cli("all", "--config", "profile.yaml", "--run-dir", "run").rows
    assert {row["id"] for row in ran if row["status"] != "PASS"} == {"QUERY /graphql broken"}


def test_a_schema_file_stands_in_for_introspection_and_plan_lists_its_untouched_fields(site):
    Notes(site, introspection=())
    site.cli.write(
        "api.graphql", "type Query {payroll: Int!, vault: Int}  type Mutation {deleteNote(id: ID!): Boolean}"
    )
    site.profile["graphql"] = [{"path": "/graphql", "schema": "api.graphql"}]
    site.profile["access"] = [{"id": "pay", "graphql": "{pay: payroll}", "allow": ["boss"]}]
    steps = [{"id": "access", "harness": "access"}]
    site.cli.write("workflow.yaml", {"version": 1, "name": "w", "profile": "profile.yaml", "steps": steps})

    assert [name for name in site.found()["rows"] if "QUERY" in name] == ["QUERY /graphql vault"]
    assert not any(b"__schema" in each.body for each in site.server.requests)
    untouched = ["query vault at /graphql", "mutation deleteNote at /graphql"]
    assert site.cli("plan", "--workflow", "workflow.yaml", "--json").json["uncoveredOperations"] == untouched
    report = site.cli("run", "--workflow", "workflow.yaml", "--run-dir", "run").run_dir / "report.html"
    assert all(each in report.read_text("utf-8") for each in untouched)


def test_a_table_gets_no_query_and_the_summary_says_why(site):
    notes = Notes(site)

    assert "no place for a GraphQL query" in site.discover("--output", "access.csv").stdout
    assert not notes.resolved


ASKING = """
const ask = (query, variables) => fetch("/api/graphql", {
  method: "POST", headers: {"X-User": "boss"}, body: JSON.stringify({query, variables})});
ask(`query Start($id: ID!, $first: Int) {
  note(id: $id) {...Parts}  all: notes(first: $first) {edges {node {...Parts}}}
} fragment Parts on Note {__typename slug id}`, {id: "2", first: 5});
ask("mutation {deleteNote(id: 1)}").catch(() => {});
"""


@pytest.mark.browser
def test_without_a_schema_the_queries_of_the_pages_are_cut_short_and_drafted(site):
    notes = Notes(site, introspection=())
    site.server.on("GET /", page("<h1>Notes</h1><p>All of them</p><a href=/>Start</a>", ASKING))
    site.profile["roles"] = [{"name": "boss", "headers": {"X-User": "boss"}}]

    found = site.found()

    assert {query: row["variables"] for query, row in accepted(site).items()} == {
        "query ($id: ID!) {note(id: $id) {... on Note {id}}}": {"id": "2"},
        "query ($first: Int) {notes(first: $first) {edges {node {... on Note {id}}}}}": {"first": 5},
    }
    assert "give that endpoint a `schema` file" in " ".join(found["notes"])
    assert "deleteNote" not in notes.resolved
