"""The kinds of run that are killed, and the share of the kills that each gets."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.crash import worlds
from benchmarks.crash.worlds import World

WARM_VICTIMS = "CRASH_VICTIMS"  # The variable that tells the fork server what to load.


@dataclass(frozen=True)
class Victim:
    share: float
    world: Callable[[random.Random, set[str]], World]  # From the trial's chance and its weather.


def _scenario(chance: random.Random, weather: set[str]) -> World:
    if chance.random() < 0.4:
        return worlds.CrowdedDesk(chance, weather, chance.choice(["", *worlds.SLIPS]))
    return worlds.StormyDesk(chance, weather)


def _resources(chance: random.Random, weather: set[str]) -> World:
    return worlds.ResourceDesk(chance, weather, chance.choice(worlds.LEAKS) if chance.random() < 0.3 else "")


def _logins(chance: random.Random, weather: set[str]) -> World:
    if chance.random() < 0.4:
        return worlds.SuspendingDesk(chance, weather, session_survives=chance.random() < 0.3)
    return worlds.LoginDesk(chance, weather, chance.choice(list(worlds.LOGINS)))


VICTIMS = {
    "scenario": Victim(0.285, _scenario),
    "fixtures": Victim(0.15, worlds.SharedDesk),
    "resources": Victim(0.2, _resources),
    "logins": Victim(0.15, _logins),
    "graphql": Victim(0.2, worlds.GraphqlDesk),
    "browser": Victim(0.015, worlds.BrowserDesk),
}


def quotas(names: list[str], total: int) -> dict[str, int]:
    """Share the kills among these victims. The first takes what rounding leaves."""
    whole = sum(VICTIMS[name].share for name in names)
    rest = {name: round(total * VICTIMS[name].share / whole) for name in names[1:]}
    return {names[0]: total - sum(rest.values()), **rest}
