import json
from decimal import Decimal

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from e2e_verification.documents.errors import DocumentError
from e2e_verification.documents.jsonpath import path_fault, plain_segments
from e2e_verification.documents.parse.text_files import read_env_file
from e2e_verification.documents.parse.tree import parse_file, parse_text


def test_only_true_false_null_and_plain_decimals_are_typed():
    text = "on: [NO, 0123, 12:30, 2026-01-31, True, ~, 1e3, '7', !!str 8, true, null, -7, 4.50]"
    values = parse_text(text, "a.yaml").value["on"]
    assert values[:9] == ["NO", "0123", "12:30", "2026-01-31", "True", "~", "1e3", "7", "8"]
    assert repr(values[9:]) == "[True, None, -7, Decimal('4.50')]"


def test_json_that_is_not_yaml_reads_right_and_keeps_its_lines():
    parsed = parse_text('{\n\t"a":"\\ud83d\\ude00",\n\t"b": 1e3,\n\t"<<": 1,\n\t"a": 2}', "a.json")
    assert parsed.value == {"a": "😀", "b": Decimal(1000), "<<": 1}
    assert [str(each) for each in parsed.problems] == ["a.json:5: a: duplicate key; it is also on line 2"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.text(),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
        max_leaves=8,
    )
)
def test_any_value_reads_back_from_json_and_yaml(value):
    for name, dump in (("a.json", json.dumps), ("a.yaml", yaml.safe_dump)):
        assert parse_text(dump({"v": value}), name).value == {"v": value}


def test_own_keys_beat_merged_ones_and_earlier_merges_beat_later():
    parsed = parse_text("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}", "a.yaml")
    assert (parsed.value["c"], parsed.problems) == ({"x": 3, "y": 1, "z": 2}, [])


def bomb(seed, levels):
    return f"a0: &a0 {seed}\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(levels))


REFUSED = {
    "2 million nodes": ("a.yaml", bomb("[]", 9)),
    "20 MB, with aliases": ("a.yaml", bomb("x" * 10_000, 4)),
    "20 MB for a document": ("a.yaml", b"#" * 20_000_001),
    "a.yaml:1: is nested deeper": ("a.yaml", "[" * 100_000),
    "a.yaml:2: is nested deeper": ("a.yaml", f"a: &a {'[' * 60}{']' * 60}\nb: {'[' * 60}*a{']' * 60}"),
    "100 levels": ("a.json", "[" * 100_000),
    "a cycle": ("a.yaml", "a: &a [*a]"),
    "no anchor": ("a.yaml", "a: *hunter2"),
    "tags are not read": ("a.yaml", "a: !hunter2"),
    "UTF-16": ("a.yaml", "a: 1".encode("utf-16")),
    "a.yaml:2: is not UTF-8": ("a.yaml", "a: 1\nb: é".encode("cp1252")),
    "spaces, not tabs": ("a.yaml", "a:\n\tb: hunter2"),
    "quote any text": ("a.yaml", "a: {path: /hunter2/${id}}"),
    "a key must be text": ("a.yaml", "a: {{ x }}"),
    "second YAML document": ("a.yaml", "a: 1\n---\nb: 1"),
    "line 1 holds a no-break space": ("a.yaml", "a:\xa01\nb: 2"),
    "Markdown fence": ("a.yaml", "```yaml\na: 1\n```"),
    "is empty": ("a.yaml", "# nothing"),
    "a.yaml:2: holds a control character": ("a.yaml", "a: é\nb: \x1b"),
    "trailing commas": ("a.json", '{"a": "hunter2",}'),
    "must be finite": ("a.json", '{"a": NaN}'),
    "surrogate": ("a.json", '{"a": "\\ud83d"}'),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause_and_no_quotation(write, cause):
    with pytest.raises(DocumentError, match=cause) as refused:
        parse_file(write(*REFUSED[cause]))
    assert "hunter2" not in str(refused.value)


def test_an_env_file_from_windows_is_read_as_written(write):
    path = write("a.env", "\ufeffA=a$$b${c}\r\n\r\n# note\r\nexport B = 'x # y'\r\nC=\r\n")
    assert read_env_file(path) == {"A": "a$$b${c}", "B": "x # y", "C": ""}


def test_bad_lines_of_an_env_file_are_named_but_not_quoted(write):
    with pytest.raises(DocumentError) as refused:
        read_env_file(write("a.env", 'A=1\n\nhunter2\nA=hunter2\nB="hunter2\n'))
    assert [problem.source.line for problem in refused.value.problems] == [3, 4, 5]
    assert "hunter2" not in str(refused.value)


def test_plain_paths_are_split_and_others_are_left_to_the_library():
    assert plain_segments("$.a['b c'][0][-1]") == ("a", "b c", 0, -1)
    assert [plain_segments(path) for path in ("$..a", "$.a[*]", "a", "$.a-b", "$[01]")] == [None] * 5
    assert not any(map(path_fault, ("$", "$.${k}[${n}]", "$[?@.id == ${id}].a", "$[?@.a == '${marker}']")))
    assert all(map(path_fault, ("a", "$.", "$[?@.a = 1]", "$.a[*]b")))
