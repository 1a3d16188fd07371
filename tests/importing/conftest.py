import json

import pytest
import yaml


@pytest.fixture
def imported(cli):
    """Imports a text or a JSON value, and gives the summary with the draft's `text`, `document` and `probes`."""

    def run(content, *args):
        (cli.folder / "saved").write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        result = cli("import", "saved", "--json", *args)
        assert result.exit_code == 0, result.output
        summary = result.json
        text = (cli.folder / summary["output"]).read_text("utf-8")
        routes = (cli.folder / summary["routesFile"]).read_text("utf-8") if summary["routesFile"] else ""
        document = yaml.safe_load(text)
        return summary | {
            "document": document,
            "probes": document["api_probes"],
            "routes": routes.splitlines()[1:],
            "everything": text + routes + result.output,
            "left": {each["reason"]: each["count"] for each in summary["leftOut"]},
            "lost": [each["what"] for each in summary["notCarried"]],
        }

    return run
