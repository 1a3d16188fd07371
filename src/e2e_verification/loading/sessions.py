"""What the steps that make, end or keep a session need of their roles and logins."""

from collections.abc import Sequence

from e2e_verification.documents.errors import suggest
from e2e_verification.documents.models.checks import Check
from e2e_verification.documents.models.profile import Profile
from e2e_verification.loading.traversal import Diagnostics, PlacedCheck


def check_sessions(profile: Profile, placed: Sequence[PlacedCheck], diagnostics: Diagnostics) -> None:
    """Report each `login`, `logout` and `renew` that could not work."""
    for each in placed:
        check = each.check
        for action in check.further_actions.values():
            if action.login or action.logout or action.leak_scan:
                diagnostics.error(action, "applies only to a scenario's step", action.kind.picked_by)
        if not isinstance(check, Check) or not (check.is_about_a_session or check.renew):
            continue
        key = check.kind.picked_by if check.renew is None else "renew"
        if each.scenario is None:
            diagnostics.error(check, "applies only to a scenario's step", key)
        elif key != "renew" and diagnostics.complete("roles", "include"):
            _check_role(profile, each, check, diagnostics)


def _check_role(profile: Profile, placed: PlacedCheck, check: Check, diagnostics: Diagnostics) -> None:
    roles = {role.name: role for role in profile.roles}
    key, like = check.kind.picked_by, check.login and check.login.like
    for name in placed.roles(profile):
        role = roles.get(placed.made_roles.get(name, name))
        if like and name in roles:
            diagnostics.error(check, f"'{name}' is a role of the profile; `like` makes a new one", key, "role")
        elif like and role is None:
            diagnostics.error(check, f"unknown role '{like}'{suggest(like, roles)}", key, "like")
        elif role and role.account is None:
            diagnostics.error(check, f"'{role.name}' has no account, so it has no session", key)
        elif role and check.logout:
            logins = (role.api_login or profile.api_login, role.browser_login or profile.browser_login)
            if not any(login and login.logout for login in logins) and diagnostics.complete("logout"):
                advice = "give it one, as in `logout: {method: POST, path: /logout}`"
                diagnostics.error(check, f"the login of '{role.name}' has no `logout`; {advice}", key)
