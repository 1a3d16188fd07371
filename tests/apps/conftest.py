import pytest
from support.apps import launched


@pytest.fixture(scope="module")
def gitea(tmp_path_factory):
    with launched("gitea", tmp_path_factory.mktemp("gitea")) as app:
        yield app


@pytest.fixture(scope="module")
def django(tmp_path_factory):
    with launched("django", tmp_path_factory.mktemp("django")) as app:
        yield app


@pytest.fixture(scope="module")
def wagtail(tmp_path_factory):
    with launched("wagtail", tmp_path_factory.mktemp("wagtail")) as app:
        yield app


@pytest.fixture(scope="module")
def directus(tmp_path_factory):
    with launched("directus", tmp_path_factory.mktemp("directus")) as app:
        yield app
