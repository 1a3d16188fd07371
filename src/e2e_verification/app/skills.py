"""`skills install`: the shipped skills and roles, into a project."""

from collections.abc import Sequence
from pathlib import Path

from e2e_verification.agents.installing import SKILL_FILE, Installed, install, role_file, skill_files
from e2e_verification.app.assets import asset_root
from e2e_verification.documents.agent_role import AgentRole
from e2e_verification.documents.errors import InvalidInput, suggest
from e2e_verification.documents.loading import load_document


def install_skills(agent: str, project: Path, names: Sequence[str], *, force: bool) -> tuple[list[str], Installed]:
    """All the skills unless `names` chooses, and each role whose skills are all among them."""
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
