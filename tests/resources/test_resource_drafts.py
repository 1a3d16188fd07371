"""The resources that `discover` drafts."""

import json

import pytest
import yaml
from support.apps import findings
from support.memos import APPROVE, RUN, leaks, user_of

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def thing(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def operation(takes=None, gives=None, **keys):
    def content(schema):
        return {"content": {"application/json": {"schema": schema}}} if schema else {}

    return {"requestBody": content(takes), "responses": {"200": content(gives)}, **keys}


def kind(path, takes, gives=None, *, methods=("get", "patch", "delete")):
    gives = gives or thing(id=NUMBER, **takes["properties"])
    change = {"patch": operation(takes | {"required": []}), "put": operation(takes)}
    item = {method: change.get(method, operation(gives=gives)) for method in methods}
    collection = {"get": operation(gives={"type": "array", "items": gives}), "post": operation(takes, gives)}
    return {path: collection, path + "/{id}": item}


MEMO = thing(["title"], title=TEXT, kind={"enum": ["PLAIN", "URGENT"]}, verdict=TEXT)
MEMOS = kind("/memos", MEMO, thing(data=thing(id=NUMBER, **MEMO["properties"])))
MEMOS["/memos"]["get"] = {"parameters": [{"name": "q", "in": "query"}]}
REPLIES = kind("/memos/{memo_id}/replies", thing(["text"], text=TEXT), methods=("get", "delete"))


def discover(memos, paths=None, *flags, **keys):
    if paths:
        memos.cli.write("openapi.yaml", {"openapi": "3.0.3", "paths": paths})
        keys["openapi"] = "openapi.yaml"
    memos.profile |= keys
    memos.describe()
    result = memos.cli("discover", "--config", "profile.yaml", *flags)
    assert result.exit_code == 0, result.output
    return result


def text_of(memos):
    return (memos.cli.folder / "access.yaml").read_text("utf-8")


def drafts(memos, *, comments_too=False):
    head, _, rest = text_of(memos).partition("\nresources:\n")
    if comments_too:
        rest = rest.replace("  # - id", "  - id").replace("  #   ", "    ")
        (memos.cli.folder / "access.yaml").write_text(f"{head}\nresources:\n{rest}", "utf-8")
    return {each["id"]: each for each in yaml.safe_load(rest) or ()}


def run_drafts(memos):
    memos.describe(include=["access.yaml"])
    return memos.cli(*RUN, *APPROVE)


def serve_list(memos, path, *items):
    memos.on(f"GET {path}", lambda user, _: list(items) if user == "boss" else 403)
    memos.on(rf"GET {path}/(\d+)", lambda user, _, key: items[0] if user == "boss" and key == "1" and items else 404)


both_ways = pytest.mark.parametrize(
    "keys", [{"paths": MEMOS}, {"graphql": [{"path": "/graphql"}]}], ids=["openapi", "graphql"]
)


@both_ways
def test_a_draft_says_what_was_seen_and_runs_as_it_is(memos, keys):
    summary = discover(memos, **keys).stdout
    assert memos.writes == [] and not any(b"mutation " in each.body for each in memos.server.requests)

    memo = drafts(memos)["memo"]
    allowed = [memo[key]["allow"] for key in ("read", "update", "delete")]
    assert (memo["owner"], allowed) == ("alice", [["boss", "auditor", "alice"], ["boss", "alice"], ["boss", "alice"]])
    assert memo["fields"] == {"verdict": {"read": ["boss"], "write": ["boss"], "try": "${marker}-tried"}}
    assert "${marker}" in str(memo["find"]) and "# a guess: add auditor if they may" in text_of(memos)
    assert "Added 1 resource to access.yaml: memo" in summary

    result = run_drafts(memos)
    assert (set(findings(result).values()), memos.is_clean) == ({"draft"}, True), result.stdout


@both_ways
def test_a_draft_catches_an_over_granted_read_update_field_and_delete(memos, keys):
    discover(memos, **keys)
    memos.faults |= {("bob", "read"), ("auditor", "update"), ("alice", "write verdict"), ("auditor", "read verdict")}
    memos.faults.add(("bob", "delete"))

    found = leaks(run_drafts(memos))

    assert {("memo/read", "bob"), ("memo/update", "auditor"), ("memo/delete", "bob")} <= found
    assert {("memo/field-verdict", "alice"), ("private/memo/verdict", "auditor")} <= found
    assert memos.is_clean


def test_the_printed_step_runs_the_drafts_and_nothing_else_does(memos, cli):
    step = yaml.safe_load(discover(memos, MEMOS, "--json").json["resources"]["workflowStep"])
    memos.describe(include=["access.yaml"])
    cli.write("workflow.yaml", {"version": 1, "name": "memos", "profile": "profile.yaml", "steps": [step]})

    cli("all", "--config", "profile.yaml", "--run-dir", "all")
    assert (cli(*RUN).exit_code, memos.writes) == (3, [])

    cli(*RUN[:-1], "approved", "--approve", step["approval"])
    assert memos.writes[0] == ("create", "alice")


def test_a_nested_path_gets_its_parent(memos):
    discover(memos, MEMOS | REPLIES)

    reply = drafts(memos, comments_too=True)["reply"]

    assert (reply["parent"], reply["read"]["path"]) == ("memo", "/memos/${memo.id}/replies/${id}")
    assert (set(findings(run_drafts(memos)).values()), memos.is_clean) == ({"draft"}, True)


def test_each_roles_own_description_says_who_may_write(memos):
    def own(request):
        lacks = {"auditor": ("post", "delete"), None: ("post", "patch", "delete")}.get(user_of(request), ())
        paths = {path: {key: each for key, each in item.items() if key not in lacks} for path, item in MEMOS.items()}
        if user_of(request) != "boss" and "patch" not in lacks:
            paths["/memos/{id}"]["patch"] = operation(thing(title=TEXT))
        return {"openapi": "3.0.3", "paths": paths}

    memos.server.on("GET /openapi.json", own)
    discover(memos, None, "--openapi", f"{memos.server.url}/openapi.json")

    memo = drafts(memos)["memo"]
    assert (memo["update"]["allow"], memo["delete"]["allow"]) == (["boss", "auditor", "alice"], ["boss", "alice"])
    assert (memo["fields"]["kind"], memo["fields"]["verdict"]["write"]) == (
        {"write": ["boss"], "try": "URGENT"},
        ["boss"],
    )


def test_required_values_are_harmless_and_nobodys_data(memos):
    fields = {
        "name": TEXT,
        "state": {"enum": ["cancel", "open"]},
        "currency": TEXT,
        "contact": TEXT | {"format": "email", "example": "ceo@corp.example"},
        "due": TEXT | {"format": "date"},
        "size": NUMBER | {"minimum": 5},
        "published": {"type": "boolean"},
        "memo_id": NUMBER,
        "tags": {"type": "array", "items": TEXT},
    }
    serve_list(memos, "/bills", {"id": 1, "name": "Ada Byron", "currency": "EUR", "contact": "ada@corp.example"})
    discover(memos, MEMOS | kind("/bills", thing(fields, **fields), methods=("get", "put", "delete")))

    bill = drafts(memos, comments_too=True)["bill"]

    assert bill["create"]["body"] == {
        "name": "${canary.name}",
        "state": "open",
        "currency": "EUR",
        "contact": "${marker}@example.invalid",
        "due": "2099-01-01",
        "size": 5,
        "published": False,
        "memo_id": "${memo.id}",
        "tags": [],
    }
    assert bill["update"]["body"] == bill["create"]["body"] | {"name": "${canary.new_name}"}


def test_a_substitution_in_a_description_is_drafted_as_text(memos):
    fields = {"name": TEXT, "size": NUMBER | {"example": "${env:HOME}"}, "${env:PATH}": NUMBER}
    serve_list(memos, "/bills", {"id": 1, "name": "Rent"})
    discover(memos, kind("/bills", thing(fields, **fields)))

    body = drafts(memos, comments_too=True)["bill"]["create"]["body"]

    assert body == {"name": "${canary.name}", "size": "$${env:HOME}", "$${env:PATH}": 1}


def test_an_object_is_made_private_where_the_one_that_was_seen_is(memos):
    serve_list(memos, "/bills", {"id": 1, "name": "One"})
    discover(memos, kind("/bills", thing(name=TEXT, visibility={"enum": ["public", "private"]})))

    assert drafts(memos)["bill"]["create"]["body"] == {"name": "${canary.name}", "visibility": "private"}


def test_a_draft_that_lacks_a_value_is_a_comment_that_says_so(memos):
    serve_list(memos, "/bills", {"id": 1, "name": "One"})
    discover(memos, kind("/bills", thing(["name", "payer_id"], name=TEXT, payer_id=NUMBER)))

    assert drafts(memos) == {}
    assert "# Before you use bill: nothing says what `payer_id` takes" in text_of(memos)


def test_what_is_dangerous_or_cannot_be_cleaned_up_is_left_out_with_its_reason(memos):
    named = thing(name=TEXT)
    paths = kind("/logs", named, methods=("get",)) | kind("/counts", thing(size=NUMBER)) | kind("/webhooks", named)
    paths |= kind("/people", thing(name=TEXT, password=TEXT)) | kind("/refund", named)
    serve_list(memos, "/counts", {"id": 1, "size": 2})

    found = discover(memos, paths, "--json").json["resources"]

    assert (found["added"], found["asComments"]) == ([], [])
    assert found["leftOut"] == {
        "it has no free text to mark it by": ["POST /counts"],
        "it is an account, a right or a key": ["POST /people"],
        "making one may send, pay or start something": ["POST /refund", "POST /webhooks"],
        "nothing deletes one by its id": ["POST /logs"],
    }


def test_of_many_kinds_the_private_one_comes_first_and_a_second_run_adds_nothing(memos):
    paths = dict(MEMOS)
    for letter in "abcdefghijklmnopqrtvwxyz":
        paths |= kind(f"/{letter}-shelves", thing(name=TEXT))
        serve_list(memos, f"/{letter}-shelves", {"id": 1, "name": "One"})

    found = discover(memos, paths, "--json").json["resources"]
    before = text_of(memos)
    discover(memos, paths)

    assert (found["added"][0], len(found["added"]), len(found["asComments"])) == ("memo", 5, 15)
    assert ([len(each) for each in found["leftOut"].values()], text_of(memos)) == ([5], before)


@pytest.mark.parametrize("include", [[], ["access.yaml"]], ids=["not-included", "included"])
def test_a_second_run_keeps_edits_and_follows_a_renamed_parent(memos, cli, include):
    discover(memos, MEMOS)
    edited = text_of(memos).replace("- id: memo\n", "- id: paper  # Ours.\n").replace("    draft: true\n", "")
    cli.write("access.yaml", edited)

    discover(memos, MEMOS | REPLIES, include=include)

    assert set(edited.splitlines()) <= set(text_of(memos).splitlines())
    found = drafts(memos, comments_too=True)
    assert ([*found], found["reply"]["create"]["path"]) == (["paper", "reply"], "/memos/${paper.id}/replies")


def test_a_draft_that_would_not_load_is_left_out_and_the_rows_are_kept(memos, cli):
    serve_list(memos, "/bills", {"id": 1, "name": "One"})
    odd = kind("/bills", thing(name=TEXT), thing(id=NUMBER, name=TEXT))
    discover(memos, MEMOS)
    cli.write("access.yaml", text_of(memos).replace("{id: $.", "{key: $.").replace("${id}", "${key}"))

    found = discover(memos, MEMOS | REPLIES | odd, "--json").json["resources"]

    [(reason, labels)] = found["leftOut"].items()
    assert (reason.startswith("its draft would not load"), labels) == (True, ["POST /memos/{memo_id}/replies"])
    memos.describe(include=["access.yaml"])
    assert (found["added"], cli("plan", "--workflow", "workflow.yaml").exit_code) == (["bill"], 0)


def test_a_scenario_keeps_its_name(memos):
    discover(memos, MEMOS, scenarios=[{"id": "memo", "role": "boss", "steps": [{"path": "/me"}]}])

    assert [*drafts(memos)] == ["memo_2"]


def test_a_table_has_no_place_for_them(memos):
    assert "a table has no place for resources" in discover(memos, MEMOS, "--output", "access.csv").stdout


@pytest.mark.timeout(60)
def test_types_that_all_name_each_other_take_no_long_time(memos, cli):
    names = [f"Part{letter}{other}" for letter in "ABCDEF" for other in "abcdefghij"]
    links = " ".join(f"{each.lower()}: {each}In" for each in names)
    writes = " ".join(f"create{each}(input: {each}In!): {each} delete{each}(id: ID!): Int" for each in names)
    types = " ".join(
        f"input {each}In {{title: String {links}}} type {each} {{id: ID! title: String}}" for each in names
    )
    cli.write("schema.graphql", f"type Query {{one(id: ID!): PartAa}} type Mutation {{{writes}}} {types}")
    references = {each: {"$ref": f"#/components/schemas/{each}"} for each in names}
    components = {"schemas": dict.fromkeys(names, thing(id=NUMBER, name=TEXT, **references))}
    serve_list(memos, "/parts", {"id": 1, "name": "One"})
    paths = kind("/parts", components["schemas"]["PartAa"], references["PartAa"])
    cli.write("openapi.yaml", json.dumps({"openapi": "3.0.3", "paths": paths, "components": components}))

    discover(memos, openapi="openapi.yaml", graphql=[{"path": "/graphql", "schema": "schema.graphql"}])

    assert [*drafts(memos)] == ["part"]


SCHEMAS = {
    "payload": (
        """type Query {page(id: ID!): Page, pages(first: Int!): PageConnection}
        type PageConnection {edges: [PageEdge]} type PageEdge {node: Page}
        type Mutation {pageCreate(input: In!): Out, pageUpdate(id: ID!, input: In!): Out, pageDelete(id: ID!): Out}
        type Out {page: Page, errors: [Problem]} type Problem {field: String}""",
        "$.data.pageCreate.page.id",
        "mutation {pageDelete(id: ${id}) {__typename}}",
        "$.data.pages.edges[*].node",
    ),
    "by-key": (
        """type Query {pages_by_pk(id: Int!): Page, pages: [Page!]!} input Key {id: Int!}
        type Mutation {insert_pages_one(object: In!): Page, update_pages_by_pk(pk_columns: Key!, _set: In): Page,
          delete_pages(where: In!): Int, delete_pages_by_pk(id: Int!): Page}""",
        "$.data.insert_pages_one.id",
        "mutation {delete_pages_by_pk(id: ${id}) {__typename}}",
        "$.data.pages[*]",
    ),
    "where": (
        """type Query {page(where: Key!): Page, pages: [Page!]} input Key {id: ID}
        type Mutation {createPage(data: In): Page, updatePage(where: Key!, data: In!): Page,
          deletePages(ids: [ID!]!): Int, deletePage(where: Key!): Boolean}""",
        "$.data.createPage.id",
        "mutation {deletePage(where: {id: ${id}})}",
        "$.data.pages[*]",
    ),
}


@pytest.mark.parametrize(("sdl", "capture", "delete", "items"), SCHEMAS.values(), ids=SCHEMAS)
def test_other_ways_to_name_and_wrap_mutations_are_paired(memos, cli, sdl, capture, delete, items):
    page = {"id": 1, "title": "About us"}
    pages = {"edges": [{"node": page}]} if "edges" in sdl else [page]

    def answer(user, asked):
        name = asked.json["query"].strip("{").replace("(", " ").split()[0]
        return {"data": {name: pages if name == "pages" else page}} if user == "boss" else 403

    memos.on("POST /graphql", answer)
    cli.write("schema.graphql", sdl + " type Page {id: ID!, title: String} input In {title: String}")
    discover(memos, graphql=[{"path": "/graphql", "schema": "schema.graphql"}])

    drafted = drafts(memos)["page"]
    assert (drafted["create"]["capture"]["id"], drafted["delete"]["graphql"]) == (capture, delete)
    assert (drafted["find"]["items"], "${canary.new_title}" in str(drafted["update"])) == (items, True)
