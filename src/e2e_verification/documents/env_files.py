"""Files of environment variables, for `--env-file`."""

import io
from pathlib import Path

from e2e_verification.documents.errors import DocumentError, Problem, Source
from e2e_verification.documents.fields import VARIABLE_NAME
from e2e_verification.documents.text_files import read_text


def read_env_file(path: Path) -> dict[str, str]:
    """Values are taken as written: `$` expands nothing. No message quotes a line, since it may be a secret."""
    from dotenv.parser import parse_stream

    variables: dict[str, str] = {}
    problems = []
    for binding in parse_stream(io.StringIO(read_text(path))):
        if binding.key is None and not binding.error:
            continue
        written = binding.original.string  # It starts with the blank lines above it.
        line = binding.original.line + written[: len(written) - len(written.lstrip())].count("\n")
        if binding.key is None or binding.value is None or not VARIABLE_NAME.fullmatch(binding.key):
            message = "is not NAME=value; close every quote, and start a comment with #"
            problems.append(Problem(Source(str(path), line), "", message))
        elif variables.setdefault(binding.key, binding.value) != binding.value:
            problems.append(Problem(Source(str(path), line), binding.key, "is set above to another value; keep one"))
    if problems:
        raise DocumentError(problems)
    return variables
