"""A small issue tracker with a part of Gitea's API: python target.py --port 8082. Issues can be closed, not deleted."""

import argparse

from flask import Flask, abort, request
from waitress import create_server

TOKEN = "sample-tracker-token-1"
REPOSITORY = "/api/v1/repos/sample/scratch"

app = Flask(__name__)
labels = [{"id": 1, "name": "bug"}, {"id": 2, "name": "urgent"}]
issues = []
comments = {}


@app.before_request
def authenticate():
    if request.headers.get("Authorization") not in (f"token {TOKEN}", f"Bearer {TOKEN}"):
        abort(401)


def issue_numbered(number):
    return issues[number - 1] if 0 < number <= len(issues) else abort(404)


def labels_among(wanted):
    return [label for label in labels if label["id"] in wanted or label["name"] in wanted]


@app.get("/api/v1/user")
def user():
    return {"login": "sample"}


@app.get(REPOSITORY)
def repository():
    return {"has_issues": True, "archived": False, "permissions": {"push": True}}


@app.get(f"{REPOSITORY}/labels")
def list_labels():
    return labels


@app.post(f"{REPOSITORY}/labels")
def add_label():
    labels.append({"id": len(labels) + 1, "name": request.json["name"]})
    return labels[-1], 201


@app.get(f"{REPOSITORY}/issues")
def list_issues():
    return [issue for issue in reversed(issues) if request.args.get("state", "open") in (issue["state"], "all")]


@app.post(f"{REPOSITORY}/issues")
def open_issue():
    sent = request.json
    issue = {"number": len(issues) + 1, "state": "open", "title": sent["title"], "body": sent.get("body", "")}
    issues.append(issue | {"labels": labels_among(sent.get("labels", []))})
    return issues[-1], 201


@app.get(f"{REPOSITORY}/issues/<int:number>")
def show_issue(number):
    return issue_numbered(number)


@app.patch(f"{REPOSITORY}/issues/<int:number>")
def change_state(number):
    issue_numbered(number)["state"] = request.json["state"]
    return issue_numbered(number), 201


@app.post(f"{REPOSITORY}/issues/<int:number>/labels")
def label_issue(number):
    issue = issue_numbered(number)
    issue["labels"] = labels_among([*request.json["labels"], *(label["id"] for label in issue["labels"])])
    return issue["labels"]


@app.get(f"{REPOSITORY}/issues/<int:number>/comments")
def list_comments(number):
    return comments.get(issue_numbered(number)["number"], [])


@app.post(f"{REPOSITORY}/issues/<int:number>/comments")
def add_comment(number):
    comments.setdefault(issue_numbered(number)["number"], []).append({"body": request.json["body"]})
    return comments[number][-1], 201


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8082)
    server = create_server(app, host="127.0.0.1", port=parser.parse_args().port)
    print(f"http://127.0.0.1:{server.effective_port}", flush=True)
    server.run()
