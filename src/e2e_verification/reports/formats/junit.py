"""JUnit XML: a suite per step, a case per check. FAIL is `failure`, BLOCKED is `error`, and REVIEW passes."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from e2e_verification.evidence.records import CheckRecord
from e2e_verification.evidence.verdicts import Status, worst
from e2e_verification.reports.model import UNFINISHED, ReportModel, residue_name, residue_reason, step_elapsed_ms
from e2e_verification.reports.wording import details, name_of, one_line, shorten, visible

_ELEMENTS = {Status.FAIL: "failure", Status.BLOCKED: "error", Status.SKIP: "skipped"}
_TEXT_BUDGET = 4_000_000  # Characters, which escaping can make five times as many bytes; GitLab reads 30 MB.


def render(model: ReportModel) -> bytes:
    """Return the run as JUnit XML."""
    by_step: dict[str, list[CheckRecord]] = {}
    for step, check in model.entries:
        by_step.setdefault(step, []).append(check)
    suites = [(name, checks, step_elapsed_ms(model.run.steps[name])) for name, checks in by_step.items()]
    if of_the_run := _cases_of_the_run(model):
        suites.insert(0, ("(run)", of_the_run, 0))
    everything = [check for _, checks, _ in suites for check in checks]
    limit = _TEXT_BUDGET // max(1, sum(check.status is not Status.PASS for check in everything))
    root = Element("testsuites", _totals(model.run.workflow, everything, model.elapsed_ms or 0))
    for name, checks, elapsed_ms in suites:
        suite = SubElement(root, "testsuite", _totals(name, checks, elapsed_ms))
        seen: Counter[str] = Counter()
        for check in checks:
            case_name = one_line(name_of(check))
            seen[case_name] += 1  # GitLab drops all but the first case of a name.
            case_name += f" ({seen[case_name]})" if seen[case_name] > 1 else ""
            case = SubElement(suite, "testcase", classname=one_line(name), name=case_name)
            case.set("time", _seconds(check.elapsed_ms))
            _describe(case, check, model, limit)
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _cases_of_the_run(model: ReportModel) -> list[CheckRecord]:
    """Return what would otherwise let a CI system show green for a run that is not."""

    def case(name: str, status: Status, reason: str) -> CheckRecord:
        return CheckRecord(id=name, status=status, functional_status=status, reason=reason)

    cases = [
        case(f"residue: {residue_name(item)}", item.status, f"{residue_reason(item)}\n{model.removal(item)}")
        for item in model.run.residue
    ]
    if not model.stored.finished:
        cases.append(case("finished", Status.BLOCKED, "\n".join([UNFINISHED, *model.next_commands])))
    shown = worst(check.status for check in [*cases, *(entry.check for entry in model.entries)])
    if worst([shown, model.run.status]) is not shown or not (cases or model.entries):
        cases.append(case("verdict", model.run.status, model.headline))
    return cases


def _describe(case: Element, check: CheckRecord, model: ReportModel, limit: int) -> None:
    if check.status is Status.PASS and not check.flaky:
        return
    text = shorten(visible("\n".join(f"{label}: {text}" for label, text in details(check))), limit)
    # Some CI systems attach whichever file such a line names, so a target's text must not hold one.
    text = text.replace("[[ATTACHMENT|", "[[ ATTACHMENT|")
    if check.status in _ELEMENTS:
        message = one_line(check.reason or check.title or check.status, min(limit, 300))
        SubElement(case, _ELEMENTS[check.status], message=message, type=check.status.value).text = text
        shots = [model.located.get(each.path) for each in check.artifacts if each.kind == "screenshot"]
        text = "\n".join(f"[[ATTACHMENT|{one_line((model.stored.path / shot).as_posix())}]]" for shot in shots if shot)
    else:
        text = f"{check.status}\n{text}"
    if text:
        SubElement(case, "system-out").text = text


def _totals(name: str, checks: list[CheckRecord], elapsed_ms: float) -> dict[str, str]:
    counts = Counter(check.status for check in checks)
    return {
        "name": one_line(name),
        "tests": str(len(checks)),
        "failures": str(counts[Status.FAIL]),
        "errors": str(counts[Status.BLOCKED]),
        "skipped": str(counts[Status.SKIP]),
        "time": _seconds(elapsed_ms),
    }


def _seconds(milliseconds: float) -> str:
    return f"{milliseconds / 1000:.3f}"
