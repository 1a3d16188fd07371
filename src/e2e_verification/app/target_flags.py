"""The flags that the next command needs in order to reach the same target."""

from e2e_verification.app.advice import flags
from e2e_verification.evidence.records import Invocation


def target_flags(given: Invocation) -> list[str]:
    values = {
        "--env": given.environment,
        "--target-mode": given.target_mode,
        "--host-alias": given.host_alias,
        "--api-base": given.api_base,
        "--web-base": given.web_base,
    }
    words = [word for flag, value in values.items() if value and "@" not in value for word in (flag, value)]
    return [*flags("--env-file", given.env_files), *words]
