import os

import pytest
from support.cli import LOCAL_MODE, Cli


@pytest.fixture(scope="module")
def module_cli(tmp_path_factory):
    """The command line for a run that several tests read, since starting a browser is most of their cost."""
    folder = tmp_path_factory.mktemp("audit")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.lower().endswith("_proxy") or (name.startswith("E2E_") and name != "E2E_BROWSER_PATH"):
                patch.delenv(name)
        patch.setenv("E2E_TARGET_MODE", LOCAL_MODE)
        patch.chdir(folder)
        yield Cli(folder)
