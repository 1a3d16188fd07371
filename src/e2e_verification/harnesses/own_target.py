"""A target that a step's own args describe, such as a model's API. No profile does, and it is not the application."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import httpx

from e2e_verification.documents.loading import LoadedProfile
from e2e_verification.documents.profile import Profile
from e2e_verification.engine.harness import Setting
from e2e_verification.target.endpoints import Addressing, TargetMode
from e2e_verification.target.target import Target
from e2e_verification.target.urls import is_loopback


def own_target(setting: Setting, name: str, sections: Mapping[str, object], literals: Iterable[str]) -> Target:
    """`sections` are those of a profile, and `literals` hold each variable that is used."""
    profile = Profile.model_validate({"version": 1, "name": name, **sections})
    loaded = LoadedProfile(profile, Path(setting.step.source.file), "", literals=frozenset(literals))
    operator, given = setting.targets.operator, setting.targets.addressing
    environ = {key: value for key, value in operator.environ.items() if key not in ("E2E_API_BASE", "E2E_WEB_BASE")}
    target = Target(loaded, Addressing(), replace(operator, environ=environ))
    # --target-mode is about the application. Here it can only say which machine loopback means.
    remote_mode = given.mode in (TargetMode.EXTERNAL, TargetMode.SAME_NETWORK)
    if not remote_mode and is_loopback(httpx.URL(target.endpoint("api").url).host):
        target = Target(loaded, Addressing(given.mode, given.host_alias), target.operator)
    return setting.targets.adopt(f"{name}:{setting.step.id}", target)
