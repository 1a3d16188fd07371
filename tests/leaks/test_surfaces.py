"""Route lists and HAR files."""

import json

import pytest

from e2e_verification.documents.errors import DocumentError
from e2e_verification.loading.surfaces.har import read_har
from e2e_verification.loading.surfaces.routes import read_routes, routes_in


@pytest.mark.parametrize(
    ("line", "templates"),
    [
        ("/pages/{page_id}/history/", ["/pages/{page_id}/history/"]),
        ("/pages/{id:int}/{slug?}", ["/pages/{id}/{slug}"]),
        (r"/pages/{id:\d{1,3}}", ["/pages/{id}"]),
        ("admin/pages/<int:id>/\tviews.edit\tedit", ["/admin/pages/{id}/"]),
        ("/a/:id/b/:id.json  # twice", ["/a/{id}/b/{id2}.json"]),
        ("note GET /notes/:id(.:format) notes#show", ["/notes/{id}"]),
        ("edit  GET,POST  /edit/<name>", ["/edit/{name}"]),
        ("POST /notes", []),
        ("/posts/<int:id>  blog.views.show  post", ["/posts/{id}"]),
        ("https://example.test/a?b={b}&c=1", ["/a?b={b}&c=1"]),
        (r"^admin/^(?P<app>shop|auth)/$", ["/admin/shop/", "/admin/auth/"]),
        (r"/c/(?P<a>live|\d+)\.\.\.(\d+)/?\Z", ["/c/{a}...{part2}/"]),
        (r"/u/([^/]+)(?:/([^/]+))?", ["/u/{part1}/{part2}", "/u/{part1}"]),
        (r"/files/\d+/.*", ["/files/{part1}/{part2}"]),
        ("  ", []),
    ],
)
def test_a_route_is_read_as_its_framework_writes_it(line, templates):
    assert [each.template for each in routes_in(line)] == templates


def test_a_list_as_people_save_it_reads_like_a_clean_one(tmp_path):
    (tmp_path / "clean").write_text("/a\n/b/{id}\n")
    (tmp_path / "saved").write_bytes(b'\xef\xbb\xbf# Routes\r\n\r\n  "/a"  \r\nget /b/{id}\r\n')

    assert read_routes(tmp_path / "saved") == read_routes(tmp_path / "clean")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("All our routes", "is no path"),
        ("/a/(b", "never closed"),
        ("/a/{b", "belongs to no parameter"),
        ("/a" * 600, "limit"),
    ],
)
def test_a_line_that_is_no_route_is_named(tmp_path, line, message):
    (tmp_path / "routes.txt").write_text(f"/fine\n{line}\n")

    with pytest.raises(DocumentError, match=rf"routes.txt:2: .*{message}"):
        read_routes(tmp_path / "routes.txt")


@pytest.mark.parametrize("content", ["<html>", "{}", '{"log": {"entries": [{"request": {"method": "secret-value"}}]}}'])
def test_what_is_no_recording_says_so_and_quotes_nothing(tmp_path, content):
    (tmp_path / "a.har").write_text(content)

    with pytest.raises(DocumentError, match=r"a\.har: is no HAR file") as raised:
        read_har(tmp_path / "a.har")
    assert "secret-value" not in str(raised.value)


def test_a_recording_gives_only_reads_of_the_application_and_no_credentials(site, other_server):
    headers = [{"name": "x-user", "value": "boss"}, {"name": "cookie", "value": "session=recorded"}]
    sent = [
        ("GET", f"{site.server.url}/api/feed"),
        ("POST", f"{site.server.url}/api/notes"),
        ("GET", f"{other_server.url}/a"),
    ]
    entries = [{"request": {"method": method, "url": url, "headers": headers}} for method, url in sent]
    site.cli.write("a.har", json.dumps({"log": {"entries": entries}}))
    site.profile["surfaces"] = {"har": "a.har"}

    site.scan()

    assert {each.headers.get("x-user") for each in site.server.seen("GET /api/feed")} == {"boss", "alice", "bob", None}
    assert not (other_server.requests or site.server.seen("POST .*"))
    assert not any("cookie" in each.headers for each in site.server.requests)
