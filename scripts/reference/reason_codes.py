"""The page of reason codes. The terminal and the report link to its headings."""

from collections.abc import Iterator

from e2e_verification.evidence.verdicts import ReasonCode
from e2e_verification.reports.reason_codes import EXPLANATIONS
from reference.markdown import Undescribed, link

_INTRODUCTION = """\
# Reason codes

```text
FAIL    resources: private/order/address as carol (leak)
```

A result that is not a plain PASS has a reason code, here `leak`. This page gives the cause and the fix of each code.
The [glossary](../glossary.md) explains the words, and [keys](keys.md) lists what a profile can say."""

_FOR_PROGRAMS = """\
## Reading the codes with a program

```sh
jq -r 'select(.reason_code == "leak") | [.role, .subject] | @tsv' runs/release/steps/*/checks.jsonl
```

Each stored check has a `reason` and a `reason_code`, and so has a step's `metadata`. The `reason` is a sentence
for people, and its wording may change. A code is never renamed, so let programs read the code.
Checks that an older version stored have none."""


def page() -> Iterator[str]:
    """Yield the paragraphs of the page."""
    yield _INTRODUCTION
    yield ", ".join(link(code) for code in sorted(ReasonCode))
    for code in sorted(ReasonCode):
        if code not in EXPLANATIONS:
            raise Undescribed(f"the reason code {code}")
        yield from (f"## {code}", EXPLANATIONS[code].cause, f"**Fix:** {EXPLANATIONS[code].fix}")
    yield _FOR_PROGRAMS
