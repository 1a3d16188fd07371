"""Time `--watch` on the sample shop, from a save to its verdict. Usage: python -m benchmarks.watch"""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.cli import LOCAL_MODE, ROOT, Cli
from support.terminal import Terminal

from e2e_verification.demo.server import serve

SAVES = 7
WAITS = "Watching for saves"
# By kind: its list in the profile, a check whose `N` changes with each save, and the verdict that it must get.
CHECKS = {
    "HTTP check": ("api_probes", "path: /orders, title: N", "PASS"),
    "page": ("browser_probes", "route: /orders, expect: {visible: [h1]}, title: N", "PASS"),
    "page with a wrong selector": ("browser_probes", "route: /orders, do: [{click: '#saveN'}]", "FAIL"),
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, serve() as shop:
        cli = Cli(Path(folder))
        profile = Path(shutil.copytree(ROOT / "profiles/shop", cli.folder / "e2e"), "profile.yaml")
        profile.write_text(profile.read_text("utf-8").replace("include: [", "include: [mine.yaml, "), "utf-8")
        cli.write("e2e/mine.yaml", "api_probes: []")
        with Terminal(cli, "all", "--watch", env=shop.environment | {"E2E_TARGET_MODE": LOCAL_MODE}) as terminal:
            terminal.read_until(WAITS, 300)
            shop.requests.clear()
            for kind, (section, check, verdict) in CHECKS.items():
                seconds = []
                for number in range(SAVES):
                    began = time.monotonic()
                    cli.write(
                        "e2e/mine.yaml", f"{section}: [{{id: mine, role: clerk, {check.replace('N', str(number))}}}]"
                    )
                    printed = terminal.read_until(WAITS)
                    seconds.append(time.monotonic() - began)
                    assert f"{verdict:<7} shop-all" in printed, printed
                print(f"{kind}: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")
            print("new logins:", sum("login" in each.path and each.method == "POST" for each in shop.requests))


if __name__ == "__main__":
    main()
