import pytest
from support.scenarios import run_scenario


@pytest.mark.parametrize(
    ("name", "content", "expect", "status"),
    [
        ("a.json", b'\xef\xbb\xbf{\r\n"total": 3\r\n}', {"json": {"$.total": 3}}, "PASS"),
        ("a.json", b'{"total": 4}', {"json": {"$.total": 3}}, "FAIL"),
        ("a.jsonl", b'{"n": 1}\n', {"json": {"$": {"length": 1}, "$[0].n": 1}}, "PASS"),
        ("a.log", b'{"n": 1}\n{"n": 2}\n', {"assert": "len(json) == 2"}, "PASS"),
        ("a.txt", b"one\r\ntwo\xff", {"text": {"contains": "one\ntwo"}}, "PASS"),
        ("a.txt", b"", {"text": {"exists": False}}, "FAIL"),
        ("a.txt", None, {"text": {"exists": False}}, "PASS"),
        ("a.txt", None, {"text": {"not": {"contains": "error"}}}, "FAIL"),
        ("a.json", None, {"json": {"$.error": {"exists": False}}}, "FAIL"),
        ("a.txt", None, {}, "FAIL"),
    ],
)
def test_a_file_is_judged_as_it_is_saved_and_a_missing_one_proves_only_its_absence(cli, name, content, expect, status):
    if content is not None:
        (cli.folder / name).write_bytes(content)

    assert run_scenario(cli, [{"id": "file", "read": name, "expect": expect}]).status("s/file") == status


@pytest.mark.parametrize(("name", "reason"), [("big.txt", "limit of 1 MB"), (".", "not a regular file")])
def test_what_cannot_be_read_whole_fails(cli, name, reason):
    (cli.folder / "big.txt").write_bytes(b"x" * 1_000_001)

    row = run_scenario(cli, [{"id": "file", "read": name}], defaults={"max_response_mb": 1}).row("s/file")

    assert row["status"] == "FAIL"
    assert reason in row["reason"]
