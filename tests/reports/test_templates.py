"""A wheel holds the HTML report's templates precompiled."""

from jinja2 import ModuleLoader
from support.sample_run import sample_run

from e2e_verification.reports import templating
from e2e_verification.reports.formats import html
from e2e_verification.reports.registry import ReportFormat
from e2e_verification.reports.render import write_report


def test_precompiled_templates_alone_give_the_same_page(tmp_path, monkeypatch):
    run = sample_run(tmp_path / "run")
    from_source = write_report(run, ReportFormat.HTML).read_bytes()
    templating.precompile(tmp_path / "compiled")
    loader = ModuleLoader(tmp_path / "compiled")
    monkeypatch.setattr(html, "environment", lambda clean: templating.environment(clean, loader))
    monkeypatch.setattr(html, "_environment", html._environment.__wrapped__)

    assert write_report(run, ReportFormat.HTML).read_bytes() == from_source
