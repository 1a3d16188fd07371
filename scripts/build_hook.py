"""Puts the HTML report's templates into the wheel precompiled."""

import runpy
import shutil
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PrecompileTemplates(BuildHookInterface):
    """An editable install gets none, so that a changed template shows at once."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = tempfile.mkdtemp(prefix="e2e-templates-")
        if version != "editable":
            templating = runpy.run_path(str(Path(self.root, "src/e2e_verification/reports/templating.py")))
            templating["precompile"](Path(self._folder))
            build_data["force_include"][self._folder] = "e2e_verification/reports/precompiled"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._folder)
