"""What `discover` points to, with nothing declared."""

import pytest
import yaml

MEMBERS = "boss alice bob"
TITLES = {"1": ("alice", "Regatta weekend"), "2": ("bob", "Sale of the north pier")}
HASH = "pbkdf2_sha256$120000$Zx81kq0PbT2w$" + "A1b2C3d4" * 5


def page(text, *links):
    return f"<h1>Site</h1><p>{text}</p>" + "".join(f'<a href="{each}">link</a>' for each in links)


@pytest.fixture
def pages(site):
    """Each editor has a page, with three addresses. Only its `edit` is linked."""

    def own(request):
        return [key for key, (owner, _) in TITLES.items() if request.headers["x-user"] in (owner, "boss")]

    def one(request):
        key, action = request.groups
        is_open = key in own(request) or (key in TITLES and action in site.open_actions)
        return page(f"{action} <b>{TITLES[key][1]}</b>") if is_open else 403

    site.open_actions = ()
    site.only("GET /", MEMBERS, lambda request: page("Yours", *(f"/pages/{key}/edit/" for key in own(request))))
    site.only(r"GET /pages/(\d+)/(edit|usage|history)/", MEMBERS, one)
    site.cli.write("routes.txt", "/pages/<int:id>/usage/\n/pages/<int:id>/history/\n/choose/\n/accounts/\n")
    site.profile["surfaces"] = {"routes": "routes.txt"}
    return site


def hints_of(found):
    return [(hint["kind"], hint["requests"]) for hint in found["hints"]]


def private_in(site):
    return yaml.safe_load((site.cli.folder / "access.yaml").read_bytes()).get("private", [])


def test_a_healthy_site_has_no_hint_and_what_is_public_is_only_a_column(pages):
    pages.server.on("GET /choose/", page("Open to all"))

    found = pages.found()

    assert found["hints"] == [] and not any(row["suspicious"] for row in found["rows"].values())
    assert [name for name, row in found["rows"].items() if row["openToAnonymous"]] == ["PAGE /choose/"]


def test_an_unlinked_address_of_a_closed_object_is_one_hint_for_all_objects(pages):
    pages.open_actions = ("history",)

    found = pages.found()

    [(kind, [request])] = hints_of(found)
    assert kind == "uneven-object" and request.endswith("/history/")
    assert next(iter(found["rows"])) == "PAGE /pages/{id}/history/"


def test_a_role_that_may_only_view_every_object_is_no_hint(pages):
    pages.open_actions = ("usage", "history")
    pages.only(r"GET /pages/(\d+)/edit/", "boss", page("Edit"))
    pages.only("GET /", MEMBERS, page("All", "/pages/1/usage/", "/pages/2/usage/"))

    assert pages.found()["hints"] == []


def test_a_closed_objects_text_elsewhere_is_drafted_once_and_is_review_in_a_run(pages):
    pages.only("GET /choose/", MEMBERS, page("<i>Sale of the north pier</i>"))

    assert hints_of(pages.found()) == [("private-text", ["PAGE /choose/"])]
    pages.found()

    assert private_in(pages) == [{"id": "pages-2", "text": TITLES["2"][1], "allow": ["boss", "bob"], "draft": True}]
    assert pages.statuses(include=["access.yaml"]) == {"REVIEW"}


def test_a_text_on_a_public_page_is_not_private(pages):
    pages.server.on("GET /choose/", page("<i>Sale of the north pier</i>"))

    assert pages.found()["hints"] == []


def test_a_password_hash_comes_first_and_is_drafted_as_a_pattern(pages):
    pages.open_actions = ("history",)
    pages.only("GET /accounts/", "alice", page(HASH))

    result = pages.discover()

    assert "1. a password hash is shown to alice" in result.stdout
    assert HASH[14:] not in result.output + (pages.cli.folder / "access.yaml").read_text("utf-8")
    assert "PAGE /accounts/" in result.stdout and private_in(pages)[0]["allow"] == []
    pages.cli.write("private.yaml", {"private": [private_in(pages)[0] | {"draft": False}]})
    assert "FAIL" in pages.statuses(
        include=["private.yaml"], access=[{"path": "/accounts/", "base": "web", "allow": ["alice"]}]
    )
