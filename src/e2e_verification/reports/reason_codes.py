"""The cause and the fix of each reason code, for a reader who has never seen the profile.

`make reference` writes docs/reference/reason-codes.md from these texts. Keys and commands stand in backticks.
"""

from typing import NamedTuple

from e2e_verification.evidence.verdicts import ReasonCode


class Explanation(NamedTuple):
    """Why a result has its reason code, and what to do about it."""

    cause: str
    fix: str


EXPLANATIONS: dict[ReasonCode, Explanation] = {
    ReasonCode.EXPECTATION_FAILED: Explanation(
        "The application's answer differs from what the check expects.",
        "Compare the expected and the observed value, and fix the application. "
        "If the new answer is right, change the check's `expect`.",
    ),
    ReasonCode.FORBIDDEN_CONTENT: Explanation(
        "The answer contains something that the check forbids with `not`.",
        "Fix the application so that it leaves this content out. If the content is meant, change the check's `not`.",
    ),
    ReasonCode.LEAK: Explanation(
        "A role saw or did something that it is not allowed to see or do.",
        "Fix the application so that it checks the permission at this address. "
        "If the access is meant, add the role to `allow`; for private text at this one address, use `except`.",
    ),
    ReasonCode.OPEN_ADDRESS: Explanation(
        "A role that may not see an object can open one of its addresses, such as a preview. "
        "The private text was not in the answer.",
        "Look at what this address shows, and make the application refuse it too. "
        "If it is meant to be open, list it under `except`.",
    ),
    ReasonCode.LOCKED_OUT: Explanation(
        "A role that is allowed to do this was refused, or did not get the content.",
        "Give the role this permission in the application, and make sure that the address exists. "
        "If the refusal is meant, take the role out of `allow`.",
    ),
    ReasonCode.SERVER_ERROR: Explanation(
        "The application answered with an error of its own, such as status 500.",
        "Find the error in the application's log, and fix it. "
        "If the application always refuses in this way, describe that answer under `denied`.",
    ),
    ReasonCode.UNCLEAR_ANSWER: Explanation(
        "The answer shows neither that the role got through nor that it was refused.",
        "Make sure that the check sends a valid request. "
        "If this is how the application refuses, describe the answer under `denied`.",
    ),
    ReasonCode.UNPROVEN: Explanation(
        "Nothing went wrong, but nothing shows that this check could have failed. "
        "A mistyped address or an ended session might give the same result.",
        "Add to the profile what the check's reason asks for, such as `whoami`, `proof` or `confirm`.",
    ),
    ReasonCode.CONTROL_FAILED: Explanation(
        "A request that had to succeed for comparison, such as an allowed role's, did not succeed. "
        "So this check proves nothing.",
        "Make that request succeed first. Look for a wrong address, missing test data or a missing permission.",
    ),
    ReasonCode.UNDECIDED: Explanation(
        "Nobody has decided yet whether this role should have access here.",
        "Decide, and take the role out of `undecided`. Add it to `allow` if it should have access.",
    ),
    ReasonCode.DRAFT: Explanation(
        "This check was generated from what the application does today, and nobody has confirmed that this is right.",
        "Review the check and correct it. Then remove its `draft: true`.",
    ),
    ReasonCode.USABILITY: Explanation(
        "It works, but a person may find it hard to use, or a model that judged it gave a low score.",
        "Look at the finding, and improve the page or the result that it names.",
    ),
    ReasonCode.BAD_ANSWER: Explanation(
        "The answer could not be used. For example, it is too large, redirects without end, or is not JSON.",
        "Send the request yourself and look at the answer. Fix the application, or the check if it asks wrongly.",
    ),
    ReasonCode.TIMEOUT: Explanation(
        "A request, a page, a program or the whole step did not finish in time.",
        "Find out why the application is slow. "
        "If it needs this long, increase `request_timeout_seconds` or the `timeout_seconds` that ran out.",
    ),
    ReasonCode.CONNECTION_LOST: Explanation(
        "The request was sent, but the connection ended before the whole answer came.",
        "Look in the logs of the application and its proxy for a crash or a restart. Then run the check again.",
    ),
    ReasonCode.UNREACHABLE: Explanation(
        "No connection to the application could be made, so nothing was sent.",
        "Start the application, or correct its address. `e2e-verify doctor --login` tests the connection.",
    ),
    ReasonCode.TARGET_BUSY: Explanation(
        "The application says that it is overloaded or down, for example with status 429 or 503.",
        "Wait until it is back, and run again. If it limits requests, set `rate_per_second` under `defaults`.",
    ),
    ReasonCode.LOGIN_FAILED: Explanation(
        "The role could not log in, so the check was not made.",
        "Correct the role's account, its password or the profile's login. `e2e-verify doctor --login` tries each role.",
    ),
    ReasonCode.SESSION_LOST: Explanation(
        "The role was logged out during the check, so its answers prove nothing about its permissions.",
        "Give each role an account that nobody else uses during the run, and make sure that its `whoami` is right. "
        "Then run again.",
    ),
    ReasonCode.GUARD_STOPPED: Explanation(
        "A request was not sent, because it is riskier than this check may be. For example, a page tried to write.",
        "If the request only reads, say so with a rule under `risks`. "
        "Otherwise give the check that `risk`, and run it in a step that is approved for it.",
    ),
    ReasonCode.UNDECLARED_ORIGIN: Explanation(
        "A request was not sent, because it goes to a host or a port that the profile does not name.",
        "Make sure that the application should lead there. "
        "If so, add the origin to the key that the reason names, usually `allowed_origins`.",
    ),
    ReasonCode.MISSING_VALUE: Explanation(
        "The check needs a value that is not there: an environment variable, or something from an earlier answer.",
        "Set the variable that the reason names, or fix the earlier check that should `capture` the value.",
    ),
    ReasonCode.BROWSER_UNAVAILABLE: Explanation(
        "The browser is not installed, or it crashed or froze.",
        "Run `e2e-verify doctor`, and install what it finds missing. After a crash, free some memory and run again.",
    ),
    ReasonCode.CANNOT_RUN: Explanation(
        "Something that the check needs is missing, such as a file, a program or a setting.",
        "Provide what the check's reason names, and run again.",
    ),
    ReasonCode.PRECONDITION_FAILED: Explanation(
        "The scenario did not start, because a check under its `requires` failed or its shared test data was not made.",
        "Fix the check or the fixture that the reason names, and run again.",
    ),
    ReasonCode.NO_CLEANUP: Explanation(
        "Nothing undoes this write. It was not sent, unless the profile accepts what it leaves with `none`.",
        "Give the write a `cleanup` with `remove` and `verify`.",
    ),
    ReasonCode.WRITE_IN_DOUBT: Explanation(
        "A write may have reached the application, but its result is unknown. It is not sent again on a guess.",
        "Look in the application for the change. Then resume with `--resolve CHECK=done`, or `=not-done`.",
    ),
    ReasonCode.ANSWER_UNSEEN: Explanation(
        "The write was carried out, but its answer was lost and could not be checked.",
        "Start a new run, or resume with `--rerun STEP`, to check the answer. Both send the write again.",
    ),
    ReasonCode.WRITE_NOT_STORED: Explanation(
        "The write seemed to succeed, but nothing shows that the application stored it.",
        "Look in the application for the change, and fix the application if it is missing. "
        "If it is there, make the cleanup's `verify` read the place that changed.",
    ),
    ReasonCode.OWNERSHIP_UNKNOWN: Explanation(
        "The object may belong to someone else and not to this run, so it was left alone.",
        "Look at the object in the application, and remove it only if it is test data. "
        "Then correct the write's `capture`, or the cleanup's `find` or `owned`.",
    ),
    ReasonCode.RESIDUE: Explanation(
        "Data that this run made or changed is still in the application.",
        "Remove it with `e2e-verify cleanup`, or by hand if the write has no `cleanup`. Then find out why it stayed.",
    ),
    ReasonCode.CLEANUP_UNCONFIRMED: Explanation(
        "The cleanup did not finish or could not be proven, so test data may still be in the application.",
        "Run `e2e-verify cleanup` to list and remove what may be left. If that fails too, look in the application.",
    ),
    ReasonCode.NOTHING_TO_DO: Explanation(
        "There was no test data to remove, or no failure to file an issue for.",
        "Do nothing. This is not a problem.",
    ),
    ReasonCode.EARLIER_FAILURE: Explanation(
        "This did not run, because an earlier check or step that it needs did not pass.",
        "Fix the earlier check or step, and run again.",
    ),
    ReasonCode.INTERRUPTED: Explanation(
        "The run was stopped before this had finished.",
        "Continue the run with `e2e-verify resume`. Add `--rerun STEP` if the reason asks for it.",
    ),
    ReasonCode.DISK_ERROR: Explanation(
        "The run directory could not be written, usually because the disk is full. No write is sent without a record.",
        "Free some space, and continue the run with `e2e-verify resume`.",
    ),
    ReasonCode.CRASHED: Explanation(
        "An adapter, or e2e-verify itself, met an unexpected error. This says nothing about the application.",
        "Read `run.log` in the run directory. Fix the adapter, or report the error as a bug in e2e-verify.",
    ),
    ReasonCode.NEEDS_APPROVAL: Explanation(
        "The step does more than read, so it waits for a person's approval. It has sent nothing.",
        "See what the step does with `e2e-verify plan`. If you agree, resume with `--approve` and the approval's name.",
    ),
    ReasonCode.RISK_NOT_ALLOWED: Explanation(
        "The chosen environment forbids this kind of request with `allow_risks`. An approval does not change that.",
        "Run this step in an environment that allows it, such as staging.",
    ),
    ReasonCode.NO_FAILURE: Explanation(
        "The step runs only after another step has failed, and none did.",
        "Do nothing. This is not a problem.",
    ),
    ReasonCode.NOT_SELECTED: Explanation(
        "The command asked for a part of the workflow, and this step is not in that part.",
        "Run the workflow again without options such as `--step` and `--only` to include it.",
    ),
    ReasonCode.OTHER_SHARD: Explanation(
        "The run was split with `--shard`, and this step's checks belong to the other parts.",
        "Run every shard, and join their run directories with `e2e-verify merge`.",
    ),
    ReasonCode.NOTHING_CHECKED: Explanation(
        "The step found no check that it may run, so it proves nothing.",
        "Compare the step's `only`, `tags`, `roles` and `risk` with the profile. "
        "`e2e-verify plan` shows what each step selects.",
    ),
    ReasonCode.INCOMPLETE_MERGE: Explanation(
        "The shards that were merged do not hold all of this step's checks.",
        "Run or resume the missing shards with the same approvals, and merge them all again.",
    ),
}
