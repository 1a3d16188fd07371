"""The bugs, and how a report is known to be about one."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Bug:
    id: str
    advisory: str
    app: str
    route: str  # A regular expression for the path at which it shows.
    is_a_read: bool = True

    def is_at(self, request: str, *, by_any_method: bool = False) -> bool:
        """Whether a request, written as `GET /path?query`, is this bug's own."""
        method, _, address = request.partition(" ")
        is_its_kind = by_any_method or (method in ("GET", "PAGE")) is self.is_a_read
        return is_its_kind and bool(re.fullmatch(self.route, address.partition("?")[0]))


BUGS = [
    Bug("W1", "CVE-2024-35228", "wagtail", r"/admin/settings/news/billing/(\d+/)?"),
    Bug("W2", "CVE-2024-32882", "wagtail", r"/admin/settings/news/contact/1/", is_a_read=False),
    Bug("W3", "CVE-2026-44198", "wagtail", r"/admin/pages/\d+/history/"),
    Bug("W4", "CVE-2026-44197", "wagtail", r"/admin/pages/\d+/revisions/compare/[^/]+/"),
    Bug("W5", "CVE-2026-44201", "wagtail", r"/api/v2/documents/(\d+/)?"),
    Bug("W6", "CVE-2026-44200", "wagtail", r"/admin/pages/\d+/copy/"),
    Bug("W7", "CVE-2026-25517", "wagtail", r"/admin/pages/\d+/edit/preview/"),
    Bug("D1", "CVE-2018-16984", "django21", r"/admin/auth/user/\d+/change/"),
    Bug("D2", "CVE-2019-19118", "django21", r"/admin/shop/order/\d+/change/", is_a_read=False),
    Bug("J1", "CVE-2024-41942", "jupyterhub", r"/users/[^/]+", is_a_read=False),
]
