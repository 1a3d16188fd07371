"""Write docs/reference/ from the code. With --check, only say whether the pages are up to date.

A flag, a key or a variable without a description is an error either way.
"""

import sys
from pathlib import Path

from generated_files import write_or_check
from reference import commands, keys, reason_codes
from reference.markdown import Undescribed

from e2e_verification.documents.models.base import Model

DIRECTORY = Path(__file__).resolve().parent.parent / "docs" / "reference"
PAGES = {"commands.md": commands.page, "keys.md": keys.page, "reason-codes.md": reason_codes.page}
NOTICE = "<!-- `make reference` writes this page from the code. Change the text there. -->"


def main(arguments: list[str]) -> int:
    try:
        texts = {DIRECTORY / name: "\n\n".join([*page(), NOTICE]) + "\n" for name, page in PAGES.items()}
    except Undescribed as error:
        print(f"{error} has no description")
        return 1
    return write_or_check(texts, arguments, "make reference")


if __name__ == "__main__":
    Model.built_on_use = False
    sys.exit(main(sys.argv[1:]))
