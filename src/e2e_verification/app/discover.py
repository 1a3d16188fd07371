"""`discover`: from a profile to drafted access rows."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from e2e_verification.app.adapter import load_adapters
from e2e_verification.app.options import Options
from e2e_verification.checks.context import RunJournal, StepContext
from e2e_verification.checks.private.texts import private_texts
from e2e_verification.checks.tasks import planning_lookup
from e2e_verification.discovery.crawl.crawler import Crawler, CrawlLimits
from e2e_verification.discovery.crawl.logins import log_in_roles
from e2e_verification.discovery.crawl.prober import ALL_BODIES, LONGEST_BODY, Prober, endpoint_of
from e2e_verification.discovery.crawl.surfaces import Surface, SurfaceKind
from e2e_verification.discovery.draft.names import relative_name
from e2e_verification.discovery.draft.proofs import Proofs
from e2e_verification.discovery.draft.refusals import denied_rule
from e2e_verification.discovery.draft.rows import Drafted, draft
from e2e_verification.discovery.draft.summary import DiscoveryView, view_of
from e2e_verification.discovery.draft.table_file import CsvFile, XlsxFile
from e2e_verification.discovery.draft.yaml_file import DraftFile, ListEntry, YamlFile, flow
from e2e_verification.discovery.fetch import fetch_spec
from e2e_verification.discovery.hints.hint import Hint
from e2e_verification.discovery.hints.objects import try_addresses_of_objects
from e2e_verification.discovery.openapi.spec import Spec, read_spec, spec_of
from e2e_verification.discovery.resources.drafting import draft_resources, kinds_in
from e2e_verification.discovery.resources.kinds import ObjectKind, Undraftable
from e2e_verification.discovery.templates import shape_of
from e2e_verification.documents.errors import InvalidInput, Source
from e2e_verification.documents.graphql.queries import Operation
from e2e_verification.documents.models.checks import AccessRow
from e2e_verification.documents.risk import Risk
from e2e_verification.documents.values import Unresolved, fill
from e2e_verification.drivers.errors import Blocked
from e2e_verification.drivers.http.build import build_url
from e2e_verification.drivers.target import Target
from e2e_verification.drivers.urls import is_absolute
from e2e_verification.engine.run import Progress
from e2e_verification.evidence.directory import RunDirectory
from e2e_verification.evidence.redaction.redactor import Redactor
from e2e_verification.harnesses.registry import built_in_harnesses
from e2e_verification.loading.documents import validate_part
from e2e_verification.loading.usual_files import naming
from e2e_verification.reports.command_lines import command_line, target_flags
from e2e_verification.reports.wording import counted

DEFAULT_OUTPUT = "access.yaml"
_SHARE_FOR_OBJECTS = 1 / 3  # Of the time: for trying each route of a few objects, once the crawl has found them.


@dataclass
class _Search:
    """What one `discover` is given, and what it learns for drafting resources."""

    target: Target
    file: DraftFile
    openapi: str
    templates: list[str]  # From adapters.
    limits: CrawlLimits
    progress: Progress
    spec: Spec | None = None
    kinds: list[ObjectKind | Undraftable] = field(default_factory=list)


def discover(
    options: Options, openapi: str, output: Path | None, limits: CrawlLimits, progress: Progress
) -> DiscoveryView:
    """Crawl the target as every role, and add a drafted row for each new surface."""
    given = options.invocation
    target = options.profile_target(Redactor())
    with suppress(Unresolved):
        private_texts(target)  # So that they are masked, and no address that spells one is drafted.
    if not target.roles:
        raise InvalidInput(f"{given.config_file}: there are no `roles` to try anything as; add them")
    file = draft_file(output or target.loaded.path.with_name(DEFAULT_OUTPUT), list(target.roles))
    written = [*target.profile.access, *_rows_in(file)]  # Now, so that a file that cannot be used costs no search.
    templates = load_adapters(map(Path, given.adapters), built_in_harnesses()).surfaces(target.settings.environ)
    search = _Search(target, file, openapi, templates, limits, progress)
    crawler, drafted, known = asyncio.run(_search(search, written))
    if drafted.drafts:
        file.add(drafted.drafts)
    _add_private(drafted.hints, file, crawler)
    resources = draft_resources(crawler, search.kinds, file, given.environment)
    if not (drafted.drafts or known):
        crawler.note("nothing was found; give --openapi or an --adapter, or name an endpoint under `graphql`")
    run = command_line("all", *naming("profile", given.config_file), *target_flags(given))
    lines = (how_to_use(file, target), _say_how_it_refuses(drafted, file, crawler))
    view = view_of(crawler, drafted, known, file.path, "\n".join(filter(None, lines)), run)
    return view.model_copy(update={"resources": resources})


def _add_private(hints: list[Hint], file: DraftFile, crawler: Crawler) -> None:
    """Add the entries of `private` that the hints suggest, unless the profile or the file has them."""
    suggested = [hint for hint in hints if hint.private]
    if not isinstance(file, YamlFile):
        if suggested:
            crawler.note("a table has no place for `private`; to draft those entries, give --output a .yaml file")
        return
    known = [*file.entries("private"), *(each.model_dump() for each in crawler.target.profile.private)]
    taken = file.commented_out_ids() | {entry.get(key) for entry in known for key in ("id", "text", "matches")} - {None}
    new = [hint for hint in suggested if taken.isdisjoint(hint.private.get(key) for key in ("id", "text", "matches"))]
    heading = ["Each hit is REVIEW while its entry is a draft. The harness `leak-scan` looks for them everywhere."]
    file.add_entries("private", [ListEntry(hint.private, [hint.reason]) for hint in new], heading)


def _say_how_it_refuses(drafted: Drafted, file: DraftFile, crawler: Crawler) -> str:
    """Note the answers that were taken for refusals, and return the line that the profile needs for them, if any."""
    answers = Counter(cell.shared for cell in drafted.cells if cell.shared)
    if not answers:
        return ""
    known = crawler.target.profile.denied
    line = f"denied: {flow(known.model_dump(exclude_unset=True) | denied_rule(drafted.cells, known))}"
    shared = f"as they got an answer that many share where another role gets through: {', '.join(map(str, answers))}"
    note = f"{counted(answers.total(), 'cell')} count as refused, {shared}"
    if file.key == "access_table":
        crawler.note(f"{note}. A table has no place for `denied`, so the profile must say it")
        return line
    crawler.note(f"{note}. Those rows say so under `denied`; in the profile, `{line}` says it for every row")
    return ""


def _rows_in(file: DraftFile) -> list[AccessRow]:
    return [
        validate_part(AccessRow, row, Source(str(file.path)), "access")
        if len(row) > 1
        else AccessRow.model_construct(id=row.get("id", ""))
        for row in file.rows()
    ]


async def _search(search: _Search, written: list[AccessRow]) -> tuple[Crawler, Drafted, int]:
    target = search.target
    # The page checks want a place for screenshots. Nothing of it is kept.
    with (
        TemporaryDirectory(prefix="e2e-verify-") as folder,
        RunDirectory.create(Path(folder), target.redactor) as scratch,
    ):
        context = StepContext("discover", target.settings, scratch, RunJournal(scratch), frozenset({Risk.READ_ONLY}))
        try:
            crawler = await _crawler(search, Prober(target, context, search.progress))
            await _crawl(crawler, search)
            surfaces = _telling(crawler)
            new = _new(surfaces, crawler, written)
            await crawler.load_scripted_pages(new)
            drafted = await draft(crawler, new, Proofs(target.redactor, _account_ids(target)))
        finally:
            await target.resources.close()
    if cut := crawler.prober.cut_bodies:
        limits = f"{LONGEST_BODY // 10**6} MB of each answer, and {ALL_BODIES // 10**6} MB in all"
        crawler.note(f"links and values are looked for in {limits}; {cut:,} went beyond that")
    return crawler, drafted, len(surfaces) - len(new)


async def _crawl(crawler: Crawler, search: _Search) -> None:
    endpoints, searches = search.target.profile.graphql, []
    if endpoints and search.file.key == "access_table":
        crawler.note("a table has no place for a GraphQL query; to draft those, give --output a .yaml file")
    elif endpoints:
        from e2e_verification.discovery.graphql.search import QuerySearch

        searches = [QuerySearch(crawler, each) for each in endpoints]
    with crawler.leaving_time(1 / 2 if crawler.has_addresses else 0):
        for each in searches:
            await each.try_schema()
    with crawler.leaving_time(_SHARE_FOR_OBJECTS):
        await crawler.crawl()
    await try_addresses_of_objects(crawler)
    for each in searches:
        await each.try_page_queries()
    search.kinds.extend(kinds_in(crawler, search.spec, searches))


async def _crawler(search: _Search, prober: Prober) -> Crawler:
    target, as_table = search.target, search.file.key == "access_table"
    spec = None if is_absolute(search.openapi) else _local_spec(search)
    logins = await log_in_roles(target)
    if as_table and logins.api_by_browser:
        raise InvalidInput("a table cannot say whose cookies a request carries; add `api_login: {type: browser}`")
    crawler = Crawler(prober, logins, search.limits, as_table=as_table)
    if spec := spec or (await fetch_spec(target, search.openapi) if search.openapi else None):
        target.addresses.base("api")
        crawler.add_operations(spec)
        search.spec = spec
        if spec.lost_paths:
            crawler.note(f"a $ref leads to nothing in a local file, so these are missing: {', '.join(spec.lost_paths)}")
    crawler.add_templates(search.templates)
    crawler.add_surfaces()
    if logins.no_browser:
        pages = "" if SurfaceKind.PAGE not in logins.bases else ", and plain links where the API's login opens pages"
        crawler.note(f"no browser was used ({logins.no_browser}): only the API was tried{pages}")
    for reason in logins.shut_out.values():
        crawler.note(f"{reason}; that role is undecided in the pages' rows")
    if all(role.account for role in target.profile.roles):
        crawler.note("every role logs in; add `- name: anonymous` to see what is open to anyone")
    return crawler


def _local_spec(search: _Search) -> Spec | None:
    return read_spec(Path(search.openapi)) if search.openapi else spec_of(search.target.profile)


def _telling(crawler: Crawler) -> list[Surface]:
    # If the API's login opens no page that is closed to others, it does not count there, and neither do refusals.
    surfaces, roles = list(crawler.catalogue), crawler.target.roles
    pages = [sample for surface in surfaces if surface.kind is SurfaceKind.PAGE for sample in surface.tried]
    counts = any(sample.roles("through") and sample.roles("refused") for sample in pages)
    if crawler.logins.no_browser and pages and not counts and any(role.account for role in roles.values()):
        crawler.note("no page is drafted, since the API's login makes no difference to any of them")
        return [surface for surface in surfaces if surface.kind is not SurfaceKind.PAGE]
    return surfaces


def _new(surfaces: list[Surface], crawler: Crawler, written: list[AccessRow]) -> list[Surface]:
    known = {shape_of(row.id) for row in written}
    for url, likely in _addresses(written, crawler.target):
        if place := crawler.url_scope.of(url, likely):
            known.add(shape_of(f"{place[0]} {crawler.catalogue.template_of(*place)}"))
    queries = [row for row in written if row.graphql]
    return [
        surface
        for surface in surfaces
        if shape_of(surface.id) not in known and not any(_asks_for(row, surface, crawler.target) for row in queries)
    ]


def _asks_for(row: AccessRow, surface: Surface, target: Target) -> bool:
    endpoint = endpoint_of(row, target.profile)
    if not (row.graphql and endpoint and endpoint.path == surface.endpoint):
        return False
    top, *inner = surface.fields
    return Operation("query", top) in row.graphql.operations and {*inner} <= {*re.split(r"\W", row.graphql.query or "")}


def _addresses(rows: Iterable[AccessRow], target: Target) -> Iterator[tuple[str, SurfaceKind]]:
    lookup = planning_lookup(target.variables.scope(), target)
    for row in rows:
        address, base = (row.path, row.base) if row.route is None else (row.route, "web")
        if not address or row.method != "GET" or row.control:
            continue
        kind = SurfaceKind.API if base == "api" and "${web_base}" not in address else SurfaceKind.PAGE
        for entry in row.for_each or [{}]:
            with suppress(Blocked, Unresolved):
                yield str(build_url(fill(address, entry), base, {}, lookup)), kind


def _account_ids(target: Target) -> Iterator[str]:
    for role in target.profile.roles:
        with suppress(Unresolved):
            yield str(target.variables.scope(role)("account.id"))


def how_to_use(file: DraftFile, target: Target) -> str:
    """Return the line that the profile lacks, if it does not read the file yet."""
    profile, here = target.profile, file.path.resolve()
    named = [profile.source.locate(name) for name in (*profile.include, profile.access_table) if name]
    read = [target.loaded.path, *named, *(Path(row.source.file) for row in profile.access)]
    if here in {path.resolve() for path in read}:
        return ""
    name = relative_name(here, target.loaded.path.resolve().parent)
    return f"{file.key}: {flow([*profile.include, name] if file.key == 'include' else name)}"


def draft_file(path: Path, roles: Sequence[str]) -> DraftFile:
    """Return the file that drafts are added to, of the kind that its name says."""
    if path.suffix.lower() in (".yaml", ".yml"):
        return YamlFile(path, roles)

    kind = {".csv": CsvFile, ".xlsx": XlsxFile}.get(path.suffix.lower())
    if kind is None:
        raise InvalidInput(f"--output {path}: the name must end in .yaml, .csv or .xlsx")
    return kind(path, roles)
