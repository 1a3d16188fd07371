"""Install this checkout into the Python that runs this script, even over the same version number."""

import argparse
import subprocess
import sys

from environments import ROOT, git, install


def objection(clean: bool, commit: str) -> str:
    if (clean or commit) and (changes := git("status", "--porcelain", "--untracked-files=normal")):
        return f"the tree is not clean; commit or remove these:\n{changes}"
    if commit and git("rev-parse", "--verify", "--end-of-options", f"{commit}^{{commit}}") != git("rev-parse", "HEAD"):
        return f"the checkout is at {git('rev-parse', 'HEAD')}, not at {commit}"
    return ""


def main() -> str | None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--extras", default="", help="such as browser,xlsx")
    parser.add_argument("--clean", action="store_true", help="refuse a tree with changed or untracked files")
    parser.add_argument("--commit", default="", help="refuse any other commit; implies --clean")
    options = parser.parse_args()
    try:
        if problem := objection(options.clean, options.commit):
            return f"Nothing was installed: {problem}"
        # pip builds and reinstalls a folder every time, whatever version is there.
        install(sys.executable, f"{ROOT}[{options.extras}]" if options.extras else ROOT)
    except subprocess.CalledProcessError:
        return "Nothing was installed, for the reason above."
    print(f"Installed {ROOT} for {sys.executable}")
    return None


if __name__ == "__main__":
    sys.exit(main())
