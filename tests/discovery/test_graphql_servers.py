"""`discover` on GraphQL servers of other makes, and on broken ones."""

import json

import pytest
import yaml
from graphql import GraphQLError, build_schema, get_introspection_query, graphql_sync

from e2e_verification.discovery.graphql.page_queries import queries_in
from e2e_verification.discovery.graphql.selections import content_of

pytestmark = pytest.mark.usefixtures("no_browser")


@pytest.fixture
def site(site):
    site.profile["roles"] = site.profile["roles"][:2]  # The boss and alice.
    site.profile["graphql"] = ["/graphql"]
    return site


def serve(site, sdl, root, *, alices_sdl=None, bobs_root=None):
    """Serve a schema, with `root(is_boss)` as its values."""
    schemas = {"boss": build_schema(sdl), "alice": build_schema(alices_sdl or sdl)}

    def answer(request):
        user = request.headers["x-user"]
        values = bobs_root if user == "bob" else root(user == "boss")
        result = graphql_sync(schemas.get(user, schemas["boss"]), request.json["query"], values)
        if result.errors and not result.errors[0].path:
            return {"errors": [{"message": "No such field.", "extensions": {"code": "validation-failed"}}]}
        return result.formatted

    site.server.on("POST /api/graphql", answer)


def drafted(site):
    """Return, by query, the allowed roles and after `?` the undecided ones."""
    site.found()
    rows = yaml.safe_load((site.cli.folder / "access.yaml").read_text())["access"]
    return {
        row["graphql"]: " ".join([*row["allow"], *(f"?{each}" for each in row.get("undecided", []))])
        for row in rows
        if "graphql" in row
    }


def sent(site):
    return b" ".join(each.body for each in site.server.requests).decode()


def failing(code):
    def resolve(*_, **__):
        raise GraphQLError("No.", extensions={"code": code})

    return resolve


def test_a_union_shows_access_by_each_member_that_is_no_error(site):
    sdl = """
    type Query {stats: StatsResult, feed: [Entry!]}
    union StatsResult = AccessError | Stats   union Entry = Memo | Post
    type AccessError {id: ID!, message: String}  type Stats {total: Int!}  type Memo {id: ID!}  type Post {id: Int}
    """
    stats, error = {"__typename": "Stats", "total": 1}, {"__typename": "AccessError", "id": 1}
    serve(
        site,
        sdl,
        lambda boss: {"stats": stats if boss else error, "feed": [{"__typename": "Memo" if boss else "Post", "id": 1}]},
    )

    assert drafted(site) == {
        "{stats {... on Stats {total}}}": "boss",
        "{feed {... on Memo {id} ... on Post {__typename}}}": "boss alice",
    }


def test_no_row_takes_absent_data_for_a_refusal_or_an_empty_list_for_a_field(site):
    sdl = """
    type Query {viewer: Viewer, settings: Settings, bills: [Bill!]}
    type Viewer {name: String!, nickname: String}
    type Settings {title: String!, admins: [Bill!], error: String}  type Bill {id: ID!, cost: Int}
    """

    def root(boss):
        viewer = {"name": "B", "nickname": "Chief"} if boss else {"name": "A"}
        settings = {"title": "T", "admins": [{"id": 1}]} if boss else {"title": "T", "error": "No."}
        return {"viewer": viewer, "settings": settings, "bills": [{"id": 1, "cost": 1 if boss else None}]}

    serve(site, sdl, root, bobs_root={"bills": []})
    site.profile["roles"].append({"name": "bob", "account": {"id": "bob"}})

    assert drafted(site) == {
        "{viewer {name}}": "boss alice",
        "{settings {title}}": "boss alice",
        "{settings {admins {id}}}": "boss",
        "{bills {id}}": "boss alice bob",
        "{bills {cost}}": "boss ?bob",
    }


@pytest.mark.parametrize("code", ["AUTH_SERVICE_UNAVAILABLE", "DataFetchingException"])
def test_the_code_of_a_failure_is_not_taken_for_a_refusal(site, code):
    serve(site, "type Query {a: Int, b: Int, c: Int}", lambda boss: dict.fromkeys("abc", 1 if boss else failing(code)))

    assert set(drafted(site).values()) == {"boss ?alice"}


def test_nothing_that_acts_is_asked_for_at_any_depth(site):
    sdl = """
    type Query {
      query: Query!, writes: Mutation, shop: Shop, nextStates: Int, createCart: Int
      job(action: Action!): Int, tidy(dryRun: Boolean!): Int
    }
    type Mutation {tick: Int}  type Shop {id: ID!, nextStates: Int, add_visit: Int}  enum Action {START STATUS}
    """
    serve(site, sdl, lambda _: {"query": {}, "writes": {}, "shop": {"id": 1}, "job": 1})
    site.profile["risks"] = [{"operation": "nextStates", "risk": "write"}]

    assert set(drafted(site)) == {"{shop {id}}", "{job(action: STATUS)}"}
    assert [
        each for each in ("nextStates", "tick", "createCart", "add_visit", "START", "tidy") if each in sent(site)
    ] == []


def test_only_what_names_an_object_is_taken_from_an_answer(site):
    sdl = """
    type Query {
      people: [Person!], keys: [ApiKey!], byKey(key: String!): ApiKey
      byName(name: String!): Person, byIban(iban: String!): Person, bySlug(slug: String!): Person
    }
    type Person {id: ID!, name: String, iban: String, slug: String}  type ApiKey {id: ID!, key: String}
    """
    person = {"id": 1, "name": "Ida Quill", "iban": "XX12QUILL", "slug": '"){${env:HOME}\\'}
    key = {"id": 1, "key": "opensesame"}
    values = {"people": [person], "keys": [key], "byKey": key, "byName": person, "byIban": person}
    serve(site, sdl, lambda _: values | {"bySlug": lambda _, slug: person if slug == person["slug"] else None})

    assert set(drafted(site)) == {"{people {id}}", "{keys {id}}", r'{bySlug(slug: "\"){$${env:HOME}\\") {id}}'}


def test_lists_that_need_arguments_give_their_ids_before_any_is_guessed(site):
    sdl = """
    type Query {notes(first: Int!, order: Order!): Notes, note(id: ID!): Note, one(where: Unique!): Note}
    type Notes {edges: [Edge!]}  type Edge {node: Note}  type Note {id: ID!}
    enum Order {NEWEST}  input Unique {id: ID, slug: String}
    """
    note = {"id": "Tm90ZQ"}
    values = {"notes": {"edges": [{"node": note}]}, "note": lambda _, id: note if id == note["id"] else None}
    serve(site, sdl, lambda _: values | {"one": lambda _, where: note if where == note else None})

    assert set(drafted(site)) == {
        "{notes(order: NEWEST, first: 20) {edges {node {id}}}}",
        '{note(id: "Tm90ZQ") {id}}',
        '{one(where: {id: "Tm90ZQ"}) {id}}',
    }


def test_where_each_role_has_a_schema_a_missing_column_gets_a_row_and_hides_no_table(site):
    sdl = """
    type Query {staff(where: staff_exp, limit: Int): [staff!]!, staff_by_pk(staff_no: Int!): staff}
    input staff_exp {_and: [staff_exp!]}  type staff {%s staff_no: Int!}
    """
    row = {"id": 1, "staff_no": 7, "salary": 3}
    values = {"staff": [row], "staff_by_pk": lambda _, staff_no: row if staff_no == 7 else None}
    serve(site, sdl % "id: Int!, salary: Int,", lambda _: values, alices_sdl=sdl % "")

    assert drafted(site) == {
        "{staff(limit: 20) {staff_no}}": "boss alice",
        "{staff_by_pk(staff_no: 7) {staff_no}}": "boss alice",
        "{staff_by_pk(staff_no: 7) {id}}": "boss ?alice",
        "{staff_by_pk(staff_no: 7) {salary}}": "boss ?alice",
    }


def test_a_wide_cyclic_type_without_ids_is_not_searched_through():
    schema = build_schema("type Query {a: A}  type A {" + " ".join(f"f{n}: [A]" for n in range(200)) + "}")

    assert content_of(schema.query_type.fields["a"].type).path == ()


@pytest.mark.parametrize(
    ("old", "new"),
    [('"name": "ONE"', '"name": "${x} }"'), ('"queryType": {"name": "Query"', '"queryType": {"name": "Kind"')],
)
def test_a_broken_answer_to_introspection_is_noted(site, old, new):
    schema = build_schema("type Query {a(kind: Kind!): Int}  enum Kind {ONE}")
    answer = json.dumps(graphql_sync(schema, get_introspection_query(descriptions=False)).formatted)
    site.server.on("POST /api/graphql", lambda _: json.loads(answer.replace(old, new)))

    assert "give that endpoint a `schema` file" in " ".join(site.found()["notes"])


def cut(query, **variables):
    request = type("Sent", (), {"sent": json.dumps({"query": query, "variables": variables}).encode()})
    return [each.text for each in queries_in(request)]


def test_a_pages_query_is_cut_to_what_shows_access():
    doubling = " ".join(f"fragment F{n} on A {{...F{n + 1} ...F{n + 1}}}" for n in range(40))

    assert cut("{me {avatar name}}") == ["{me {__typename}}"]
    assert cut("{a {... on AccessError {id} ... on Stats {total}}}") == ["{a {... on Stats {__typename}}}"]
    assert cut("{a {pageInfo {end} nodes {id}}}") == ["{a {nodes {id}}}"]
    assert cut(f"{{a {{...F0}}}} {doubling} fragment F40 on A {{id}}") == ["{a {... on A {id}}}"]


def test_a_pages_query_about_a_person_is_not_used():
    assert cut('{search(term: "Ida Quill") {id}}') == []
    assert cut("query ($p: String) {people(where: {phone: {_eq: $p}}) {id}}", p="5550100") == []
    assert cut('{people(locale: "en") {id}}') == ['{people(locale: "en") {id}}']
