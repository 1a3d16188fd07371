import pytest

DESCRIPTION = "Merges PDF files and extracts their tables. Use when asked to combine, split or read scanned documents."
BODY = """
# PDF tools

1. Collect the files in the order that the user gave, and check that each of them opens without a password.
2. Merge them, and compare the number of pages in the result with the sum of those in the parts.

```sh
qpdf --empty --pages a.pdf b.pdf -- out.pdf   # [not a link](nowhere.md)
```

Stop and ask if a file is encrypted. See [the options](references/all%20options.md#pages), or [qpdf](https://qpdf.test).
"""


def write_skill(cli, name="pdf-merge", front=None, description=DESCRIPTION, body=BODY, more=""):
    front = f"---\nname: {name}\ndescription: {description}\n{more}---\n" if front is None else front
    cli.write(f"skills/{name}/references/all options.md", "Set `password: ${PDF_PASSWORD}` or token=your-token-1234.")
    return cli.write(f"skills/{name}/SKILL.md", front + body)


def linted(cli, *args):
    result = cli("skills", "lint", "skills", "--json", *args)
    return result.exit_code, result.json["skills"][0]


@pytest.mark.parametrize("saved", [lambda text: text, lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")])
def test_a_good_skill_has_full_marks_however_it_was_saved(cli, saved):
    path = write_skill(cli)
    path.write_bytes(saved(path.read_bytes()))

    exit_code, skill = linted(cli)

    assert (exit_code, skill["errors"], skill["deductions"]) == (0, [], [])
    assert skill["scores"] == {"description": 100, "content": 100, "activation": 100}


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"front": ""}, "SKILL.md:1: must start with YAML front matter"),
        ({"front": "---\nname: pdf-merge\n"}, "must start with YAML front matter"),
        ({"front": "---\n- a list\n---\n"}, "must be a mapping"),
        ({"front": "---\nname: pdf-merge\n---\n"}, "description: is required"),
        ({"front": f"---\nname: other\ndescription: {DESCRIPTION}\n---\n"}, "SKILL.md:2: name: must be the folder's"),
        ({"description": "Merges: PDF files"}, "SKILL.md:3"),
        ({"description": "x" * 1025}, "has 1,025 characters; the most is 1,024"),
        ({"name": "PDF_merge"}, "lower-case"),
        ({"name": "pdf--merge"}, "single hyphens"),
        ({"name": "p" * 65}, "the most is 64"),
        ({"more": "licence: MIT\n"}, "did you mean 'license'"),
        ({"more": "name: pdf-merge\n"}, "duplicate key"),
        ({"more": "metadata: {a: [b]}\n"}, "must be a mapping of texts"),
        ({"body": BODY + "\n[gone](references/gone.md)"}, "SKILL.md:17: the link to 'references/gone.md' is broken"),
        ({"body": BODY + "\n![x][picture]\n\n[picture]: gone.png"}, "'gone.png' is broken"),
        ({"body": BODY + "\n[up](../other/SKILL.md)"}, "leaves the skill's folder"),
        ({"body": BODY + "\n[up](%2E%2E/other)"}, "leaves the skill's folder"),
        ({"body": BODY + "\n[root](/docs/notes.md)"}, "leaves the skill's folder"),
        ({"body": BODY + "\n[file](file:///docs/notes.md)"}, "leaves the skill's folder"),
    ],
)
def test_a_broken_skill_fails_whatever_the_threshold(cli, fault, said):
    write_skill(cli, **fault)

    exit_code, skill = linted(cli, "--min-score", "0")

    assert (exit_code, skill["status"]) == (2, "FAIL")
    assert any(said in error for error in skill["errors"]), skill["errors"]


@pytest.mark.parametrize(
    "line",
    ["export DB_PASSWORD=kettle-4711-blue", "ghp_" + "a1" * 18, "AKIA" + "Q7" * 8, "https://kim:kettle4711@db.test"],
)
def test_a_secret_in_any_file_is_placed_and_not_repeated(cli, line):
    write_skill(cli)
    cli.write("skills/pdf-merge/scripts/run.sh", f"#!/bin/sh\n{line}\n")

    result = cli("skills", "lint", "skills/pdf-merge")

    assert result.exit_code == 2
    assert "run.sh:2: holds what looks like a secret" in result.stdout
    assert line[-12:] not in result.output


def test_a_symbolic_link_out_of_the_folder_fails(cli):
    write_skill(cli).with_name("notes.md").symlink_to(cli.write("private.md", "mine"))

    assert "is a link that leaves" in linted(cli)[1]["errors"][0]


@pytest.mark.parametrize(
    ("weakness", "area", "said"),
    [
        ({"description": "Helps with PDF stuff."}, "description", "vague"),
        ({"description": DESCRIPTION.partition(" Use")[0] * 2}, "activation", "when to use"),
        ({"description": DESCRIPTION + " Always use it."}, "activation", "claims every task"),
        ({"body": "Do it."}, "content", "too few for a procedure"),
        ({"body": BODY + "More.\n" * 500}, "content", "over 500 lines"),
    ],
)
def test_a_weak_skill_loses_points_for_a_reason_and_the_threshold_decides(cli, weakness, area, said):
    write_skill(cli, **weakness)

    exit_code, skill = linted(cli)

    costs = [each for each in skill["deductions"] if each["area"] == area]
    assert (exit_code, skill["errors"]) == (2, [])
    assert any(said in each["reason"] for each in costs)
    assert skill["scores"][area] == max(0, 100 - sum(each["points"] for each in costs))
    assert linted(cli, "--min-score", min(skill["scores"].values()))[0] == 0


def test_two_skills_that_say_the_same_cannot_be_told_apart(cli):
    write_skill(cli)
    write_skill(cli, "pdf-tables")

    assert "much like that of pdf-tables" in linted(cli)[1]["deductions"][0]["reason"]


def test_a_folder_without_skills_is_no_pass(cli):
    cli.write("workflow.yaml", "{version: 1, name: w, steps: [{id: lint, harness: skill-lint, args: {paths: [.]}}]}")

    for result in (cli("skills", "lint", "."), cli("run", "--workflow", "workflow.yaml")):
        assert result.exit_code == 2
        assert "no SKILL.md there or below it" in result.stderr


def test_the_harness_gives_a_row_per_skill_and_diff_shows_the_change_in_score(cli):
    cli.write("workflow.yaml", "{version: 1, name: w, steps: [{id: lint, harness: skill-lint, args: {paths: skills}}]}")
    write_skill(cli)
    before = cli("run", "--workflow", "workflow.yaml", "--run-dir", "before")
    write_skill(cli, description=DESCRIPTION + " Always use it.")
    after = cli("run", "--workflow", "workflow.yaml", "--run-dir", "after")

    assert (before.status("pdf-merge"), after.status("pdf-merge")) == ("PASS", "FAIL")
    assert after.row("pdf-merge")["reason"] == "activation scores 65, below 70"
    assert "pdf-merge: 100 -> 65" in cli("diff", "before", "after").stdout


def test_claude_codes_own_keys_are_no_errors(cli):
    write_skill(cli, more="when_to_use: For PDF files\neffort: low\npaths: ['*.pdf']\n")

    assert linted(cli)[1]["errors"] == []
