import pytest

from e2e_verification.documents.errors import DocumentError
from e2e_verification.loading.documents import load_profile

HEAD = "version: 1\nname: sample\nroles: [{name: admin, vars: {own: 1}}, {name: clerk}]\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path.relative_to(tmp_path)

    return write


@pytest.fixture
def load(write):
    """Load a profile with the roles admin and clerk. What is given starts on line 4."""
    return lambda text, environment=None: load_profile(write("p.yaml", HEAD + text), environment)


@pytest.fixture
def errors(load):
    def errors(text, environment=None):
        with pytest.raises(DocumentError) as refused:
            load(text, environment)
        return [str(problem) for problem in refused.value.problems]

    return errors
