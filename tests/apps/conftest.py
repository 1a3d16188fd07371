import pytest
from support.apps import launched


def _fixture_for(name):
    """A fixture of that name, which runs the application for the tests of one module."""

    @pytest.fixture(scope="module", name=name)
    def application(tmp_path_factory):
        with launched(name, tmp_path_factory.mktemp(name)) as app:
            yield app

    return application


gitea = _fixture_for("gitea")
django = _fixture_for("django")
wagtail = _fixture_for("wagtail")
directus = _fixture_for("directus")
vendure = _fixture_for("vendure")
