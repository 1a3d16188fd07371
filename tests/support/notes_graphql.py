"""A GraphQL API of notes beside the TokenApp, run by graphql-core, with faults that a test can switch on."""

import itertools
import json

from graphql import GraphQLError, build_schema, graphql_sync

SDL = """
type Query {
  me: String
  note(id: ID!): Note
  search(text: String, first: Int): [Note!]!
  payroll: [String!]!
  broken: Int
}
type Mutation {
  login(user: String!, password: String!): String
  createNote(input: NoteInput!): Note!
  renameNote(id: ID!, title: String!): Note!
  deleteNote(id: ID!): Boolean!
  markRead: Boolean
}
input NoteInput { title: String! }
type Note { id: ID!, title: String!, audit: String, seal: String! }
"""
SCHEMA = build_schema(SDL)


def error(code):
    return GraphQLError("no", extensions={"code": code})


class NotesGraphql:
    """Note 1 is the boss's. The boss may do everything, and the clerk only read and write notes of its own."""

    def __init__(self, app):
        self.app, self.faults = app, set()
        self.notes = {"1": {"id": "1", "title": "Merger plan", "owner": "boss"}}
        self.mutations = []  # Each that was run, with its user, whether or not it was refused.
        self._ids = itertools.count(2)
        app.server.on("(GET|POST) /api/graphql", self._serve)

    def _serve(self, request):
        asked = request.json if request.method == "POST" else request.query
        variables = asked.get("variables")
        result = graphql_sync(
            SCHEMA,
            asked["query"],
            context_value=self.app.who(request),
            variable_values=json.loads(variables) if isinstance(variables, str) else variables,
            operation_name=asked.get("operationName"),
            field_resolver=self._resolve,
        )
        answer = result.formatted
        if result.errors and not any(each.path for each in result.errors):
            answer.pop("data", None)
        return answer

    def _resolve(self, parent, info, **arguments):
        if info.parent_type.name == "Mutation":
            self.mutations.append((info.field_name, info.context))
        if parent is None:
            return getattr(self, info.field_name)(info.context, **arguments)
        if info.field_name == "seal":
            raise error("FORBIDDEN")
        if info.field_name == "audit":
            return "Checked by Quill" if info.context == "boss" or "open-field" in self.faults else None
        return parent[info.field_name]

    def me(self, who):
        return who

    def broken(self, who):
        raise GraphQLError("the resolver crashed")

    def payroll(self, who):
        if who != "boss" and "open-payroll" not in self.faults:
            raise error("FORBIDDEN" if who else "UNAUTHENTICATED")
        return ["Ida Quill"]

    def note(self, who, id):
        note = self.notes.get(id)
        return note if note and (who in ("boss", note["owner"]) or "open-notes" in self.faults) else None

    def search(self, who, text="", first=None):
        return [each for each in self.notes.values() if text in each["title"] and self.note(who, each["id"])][:first]

    def login(self, who, user, password):
        if self.app.passwords.get(user) != password:
            raise error("BAD_CREDENTIALS")
        token = f"tok-{user}-{next(self._ids):04}-e5f6a7b8"
        self.app.tokens[token] = user
        return token

    def markRead(self, who):
        return True

    def createNote(self, who, input):
        if who is None:
            raise error("UNAUTHENTICATED")
        note = {"id": str(next(self._ids)), "title": input["title"], "owner": who}
        self.notes[note["id"]] = note
        if "crash-after-create" in self.faults:
            raise GraphQLError("the mailer is down")
        return note

    def renameNote(self, who, id, title):
        may = who in ("boss", self.notes[id]["owner"])
        if may or "refused-but-applied" in self.faults or "open-rename" in self.faults:
            self.notes[id]["title"] = title
        if not may and "open-rename" not in self.faults:
            raise error("FORBIDDEN")
        return self.notes[id]

    def deleteNote(self, who, id):
        if who != "boss" or "undeletable" in self.faults:
            raise error("FORBIDDEN")
        return self.notes.pop(id, None) is not None
