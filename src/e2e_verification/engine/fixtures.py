"""What shards and retries must keep together: a fixture, and the jobs that use it."""

from collections.abc import Collection, Mapping, Sequence

from e2e_verification.checks.job import Job
from e2e_verification.engine.scheduler import ScheduledJob
from e2e_verification.evidence.journal.replay import Attempt
from e2e_verification.evidence.verdicts import ReasonCode, Status


def shard_places(jobs: Sequence[Job]) -> list[int]:
    """Return the place by which each job is given to a shard. Jobs that share a fixture have that of the first."""
    places = {job.key: place for place, job in enumerate(jobs) if job.used_by}
    leaders = list(range(len(jobs)))

    def leader_of(place: int) -> int:
        while leaders[place] != place:
            place = leaders[place]
        return place

    for place, job in enumerate(jobs):
        joined = [leader_of(each) for each in (place, *(places.get(fixture.key, place) for fixture in job.uses))]
        for each in joined:
            leaders[each] = min(joined)
    return [leader_of(place) for place in range(len(jobs))]


def to_retry(
    wanted: Sequence[ScheduledJob],
    every: Collection[ScheduledJob],
    standing: Collection[str],
    attempts: Mapping[str, Attempt],
) -> list[ScheduledJob]:
    """Return the jobs of a retry: those that are wanted, those that a failed fixture held up, and their fixtures.

    A job stays as it ended if one of its fixtures must not be made again, or has not been cleaned up.
    """
    fixtures = {each.job.key: each for each in every if each.job.used_by}
    keys = {each.job.key for each in wanted}
    barred = {
        key
        for key, each in fixtures.items()
        if key in standing
        or (key in attempts and not attempts[key].settled)
        or any(row.reason_code == ReasonCode.LEAK for row in each.result.rows)
    }
    held_up = [each for each in every if _was_held_up(each) and any(fixture.key in keys for fixture in each.job.uses)]
    jobs = [each for each in (*wanted, *held_up) if not each.job.used_by]
    jobs = [each for each in jobs if barred.isdisjoint(fixture.key for fixture in each.job.uses)]
    needed = {fixture.key for each in jobs for fixture in each.job.uses} & fixtures.keys()
    return list({each.position: each for each in (*jobs, *map(fixtures.__getitem__, needed))}.values())


def _was_held_up(scheduled: ScheduledJob) -> bool:
    rows = scheduled.result.rows
    return bool(rows) and rows[0].status is Status.BLOCKED and rows[0].reason_code == ReasonCode.PRECONDITION_FAILED
