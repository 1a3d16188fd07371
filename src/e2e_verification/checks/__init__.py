"""Runs checks: access cells, scenarios, their actions and their cleanup."""

import sys

from e2e_verification.documents import marker

sys.modules[f"{__name__}.marker"] = marker  # Its path in the first release.
