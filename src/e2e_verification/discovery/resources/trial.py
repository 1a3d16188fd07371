"""Loads drafted resources with the profile before they are written, since one invalid entry would stop every run."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from e2e_verification.discovery.draft.yaml_file import YamlFile, flow
from e2e_verification.discovery.openapi.spec import Node
from e2e_verification.documents.errors import DocumentError
from e2e_verification.documents.values import as_text
from e2e_verification.loading.documents import load_profile


def faults_of(resources: Sequence[Node], profile: Path, environment: str | None, file: YamlFile) -> dict[str, str]:
    """Return the first error of each resource that would not load, by its id."""
    faults: dict[str, str] = {}
    with TemporaryDirectory(prefix="e2e-verify-") as folder:
        trial = Path(folder).resolve() / "resources.yaml"
        # Without an invalid parent, its children are invalid too.
        while left := [each for each in resources if each["id"] not in faults]:
            trial.write_text("\n".join(["resources:", *(f"  - {flow(each)}" for each in left)]), "utf-8")
            try:
                load_profile(profile, environment, also=[*filter(os.path.isfile, [file.path]), trial])
            except DocumentError as error:
                own = [each for each in error.problems if each.source.file == str(trial)]
                if not own or not all(2 <= each.source.line < len(left) + 2 for each in own):
                    raise
                faults |= {as_text(left[each.source.line - 2]["id"]): each.message for each in reversed(own)}
            else:
                break
    return faults
