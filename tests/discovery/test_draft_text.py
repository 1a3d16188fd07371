"""The texts that drafts take from an application mean the same once a document holds them."""

import pytest

from e2e_verification.discovery.draft.names import json_path
from e2e_verification.discovery.graphql.request_text import on_one_line
from e2e_verification.expect.jsonpath import select


@pytest.mark.parametrize("key", ["title", "two words", "größe", 'a"b', "${env:HOME}"])
def test_a_json_path_selects_the_key_that_it_was_made_from(key):
    found = select(json_path(["items", 0, key]), {"items": [{key: 7}]}, {}.__getitem__)

    assert found.values == [7]


def test_a_query_on_one_line_loses_its_comments_and_keeps_its_strings():
    query = '{\n  notes(q: "a  # b") {  # The newest first.\n    id\n  }\n}'

    assert on_one_line(query) == '{ notes(q: "a  # b") { id } }'
