"""The text of the files that `import` writes."""

from collections.abc import Iterator, Mapping, Sequence

from e2e_verification.discovery.draft.yaml_file import ListEntry, comment, flow
from e2e_verification.discovery.importing.probes import DraftedProbe
from e2e_verification.documents.values import Json

_HEADING = (
    "Drafted by `e2e-verify import`, without the credentials.",
    "A probe with `draft: true` was observed, not decided: say in `expect` what it must show, then remove the mark.",
)
_ABOUT_WRITES = (
    "These change something. One is sent only by a workflow step that is approved, and only if it has a `cleanup`.",
    "Put ${marker} into what it makes, and make sure that no id in it is that of someone else's object. For example:",
    "  capture: {id: $.id}",
    "  cleanup:",
    '    remove: {method: DELETE, path: "/things/${id}"}',
    '    verify: {path: "/things/${id}", expect: {status: 404}}',
)


def probes_text(settings: Mapping[str, Json], probes: Sequence[DraftedProbe]) -> str:
    """Return a file with these top-level keys and then the probes, among which the reads must come first."""
    lines = [*map(comment, _HEADING), *_settings_lines(settings), "", "api_probes:"]
    first_write = next((each for each in probes if each.mutates), None)
    for probe in probes:
        remarks = [*probe.remarks, *(f"Not carried over: {each}." for each in probe.lost)]
        remarks += [f"This is not valid: {probe.fault}"] if probe.fault else []
        entry = ListEntry(probe.keys, remarks, is_block=True, is_commented_out=bool(probe.fault))
        lines += [*(f"  {comment(each)}" for each in _ABOUT_WRITES), ""] if probe is first_write else []
        lines += [*(f"  {line}" for line in entry.lines()), ""]
    return "\n".join(lines)


def _settings_lines(settings: Mapping[str, Json]) -> Iterator[str]:
    for key, value in settings.items():
        if key == "roles" and isinstance(value, list):
            yield "roles:"
            entries = (ListEntry(role, is_block=True) for role in value if isinstance(role, dict))
            yield from (f"  {line}" for entry in entries for line in entry.lines())
        else:
            yield f"{key}: {flow(value)}"


def routes_text(routes: Sequence[str]) -> str:
    """Return a list of routes for `surfaces`."""
    heading = "# Drafted by `e2e-verify import`: addresses from the root of the site, for `discover` and the leak scan."
    return "\n".join([heading, *routes, ""])
