"""The defects that can be switched on in the sample shop, and how profiles/shop should catch each."""

from enum import StrEnum
from typing import Literal, Self

Verdict = Literal["FAIL", "REVIEW"]

_HTTP = "workflow.yaml"
_BROWSER = "workflow-browser.yaml"
_WEBHOOK = "workflow-webhook.yaml"
_LEAKS = "workflow-leaks.yaml"


class SeededFault(StrEnum):
    """A defect by its name. `verdict` is what `workflow`, a file of profiles/shop, gives with all its approvals."""

    description: str
    verdict: Verdict
    workflow: str

    def __new__(cls, name: str, description: str = "", verdict: Verdict = "FAIL", workflow: str = _HTTP) -> Self:
        fault = str.__new__(cls, name)
        fault._value_ = name
        fault.description, fault.verdict, fault.workflow = description, verdict, workflow
        return fault

    @property
    def needs_browser(self) -> bool:
        return self.workflow == _BROWSER

    ADMIN_ROUTE_OPEN = "admin-route-open", "A clerk can list the user accounts."
    FOREIGN_ORDER = "foreign-order", "One customer can read another's order."
    LEAKY_REDIRECT = "leaky-redirect", "The customers page refuses by a redirect whose body still holds the list."
    WRITE_NOT_STORED = "write-not-stored", "Creating an order answers 201 and stores nothing."
    DELETE_KEEPS_ROW = "delete-keeps-row", "Deleting an order answers 204 and keeps it."
    SEARCH_IGNORES_FILTER = "search-ignores-filter", "Searching the orders returns all of them."
    EXPORT_LOGIN_PAGE = "export-login-page", "The CSV export is the login page, sent with 200."
    EXPORT_MISSING_COLUMN = "export-missing-column", "The exports lack the total."
    EXPORT_FOREIGN_ROWS = "export-foreign-rows", "A customer's export holds other customers' orders."
    EXPORT_LIVE_FORMULA = "export-live-formula", "A customer's note reaches the CSV export as a live formula."
    GRAPHQL_FOREIGN_ORDER = "graphql-foreign-order", "In GraphQL, one customer can read another's order."
    GRAPHQL_ADMIN_FIELD = "graphql-admin-field", "In GraphQL, a clerk can read an order's cost."
    GRAPHQL_MUTATION_OPEN = "graphql-mutation-open", "In GraphQL, a customer can mark their own order as shipped."
    GRAPHQL_FORBIDDEN_BUT_APPLIED = (
        "graphql-forbidden-but-applied",
        "In GraphQL, deleting an order answers FORBIDDEN and deletes it.",
    )
    GRAPHQL_ERROR_FOR_CLERK = (
        "graphql-error-for-clerk",
        "In GraphQL, a clerk gets an error and no data for the customers.",
    )
    LEAK_SEARCH = "leak-search", "The search page finds other customers' orders.", "FAIL", _LEAKS
    LEAK_EXPORT = "leak-export", "The JSON file in the ZIP export holds other customers' orders.", "FAIL", _LEAKS
    LEAK_ACTIVITY = "leak-activity", "The activity feed quotes other customers' notes.", "FAIL", _LEAKS
    LEAK_SECOND_ADDRESS = "leak-second-address", "Any customer can open an order's receipt.", "FAIL", _LEAKS
    LEAK_EXTRA_FIELD = "leak-extra-field", "The list of shared orders shows where their owners live.", "FAIL", _LEAKS
    LEAK_AFTER_REVOKE = "leak-after-revoke", "An order that is no longer shared is still listed.", "FAIL", _LEAKS
    EXTRA_FIELD_STORED = "extra-field-stored", "A customer can add a status to a change of their order.", "FAIL", _LEAKS
    WEBHOOK_TWICE = "webhook-twice", "An order's webhook is sent twice.", "FAIL", _WEBHOOK
    MENU_WRONG_ROLE = "menu-wrong-role", "A clerk is shown the Settings menu.", "FAIL", _BROWSER
    RENDER_THEN_REDIRECT = (
        "render-then-redirect",
        "The settings page renders for any user, then its script sends them away.",
        "FAIL",
        _BROWSER,
    )
    DEAD_BUTTON = "dead-button", "The Search button does nothing.", "FAIL", _BROWSER
    WRONG_REQUEST = "wrong-request", "The Delete button sends GET in place of DELETE.", "FAIL", _BROWSER
    LINK_WRITES = "link-writes", "The Receipt link marks the order as paid.", "FAIL", _BROWSER
    SILENT_500 = "silent-500", "The orders page says nothing when its request fails.", "FAIL", _BROWSER
    STACK_TRACE = "stack-trace", "An error message shows a raw stack trace.", "REVIEW", _BROWSER
    ENDLESS_SPINNER = "endless-spinner", "The spinner stays after a request has failed.", "REVIEW", _BROWSER
    CLIPPED_TITLE = "clipped-title", "Page titles are cut off by their box.", "REVIEW", _BROWSER
    HORIZONTAL_OVERFLOW = "horizontal-overflow", "Tables are wider than the window.", "REVIEW", _BROWSER
    UNLABELLED_FIELD = "unlabelled-field", "The new order's quantity field has no label.", "REVIEW", _BROWSER
    NO_FOCUS_RING = "no-focus-ring", "Nothing shows which control has the keyboard's focus.", "REVIEW", _BROWSER
