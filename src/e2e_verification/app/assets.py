"""Where the shipped workflows, examples, profiles, schemas, skills and agents are."""

import sys
from collections.abc import Sequence
from pathlib import Path

from e2e_verification.agents.installing import SKILL_FILE, Installed, install, role_file, skill_files
from e2e_verification.documents.errors import InvalidInput, suggest
from e2e_verification.documents.models.agents import AgentRole
from e2e_verification.loading.documents import load_document

_SHARE = Path("share", "e2e-verification")
_PACKAGE = Path(__file__).resolve().parents[1]


def asset_root(package: Path = _PACKAGE) -> Path:
    """Return the folder of the shipped files."""
    # A checkout's own files come first: an editable install leaves a copy under the prefix that goes stale.
    checkout = [package.parents[1]] if package.parent.name == "src" else []
    # pip's --user, --prefix and --target, and Debian's /usr/local, put `share` above the package, not under sys.prefix.
    installed = [prefix / _SHARE for prefix in (*package.parents[:4], Path(sys.prefix))]
    for root in (*checkout, *installed):
        if (root / "workflows").is_dir():
            return root
    raise InvalidInput(f"the shipped files are not in {installed[-1]}; install e2e-verification again")


def install_skills(agent: str, project: Path, names: Sequence[str], *, force: bool) -> tuple[list[str], Installed]:
    """Install the named skills, by default all, and each role whose skills are all among them."""
    root = asset_root()
    shipped = sorted(path.parent.name for path in (root / "skills").glob(f"*/{SKILL_FILE}"))
    if not shipped:
        raise InvalidInput(f"there are no skills in {root / 'skills'}; install e2e-verification again")
    for name in names:
        if name not in shipped:
            raise InvalidInput(f"there is no skill '{name}'; choose from {', '.join(shipped)}{suggest(name, shipped)}")
    chosen = list(dict.fromkeys(names)) or shipped
    files: dict[Path, bytes] = {}
    for name in chosen:
        files |= skill_files(root / "skills" / name, agent)
    for path in sorted((root / "agents").glob("*.yaml")):
        role = load_document(path, AgentRole)
        if set(role.skills) <= set(chosen):
            files |= role_file(role, agent)
    return chosen, install(files, project, force=force)
