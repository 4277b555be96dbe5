"""Print the clinic's rates on each kind of model: `python score.py dense recurrent`."""

import sys
import warnings
from collections import Counter

from clinic_cases.registry import GROUPS, cases_of

from gradient_clinic import diagnose

SEEDS = range(3)


def outcome(case, seed):
    try:
        report = diagnose(*case.seeded(seed))
    except Exception as error:
        return "crash", repr(error)
    found = [(f.kind, f.cause, f.where) for f in report.findings]
    if case.verdict == "healthy":
        return "false alarm" if found else "quiet", found  # a warning counts
    if report.verdict != case.verdict:
        return "missed" if report.verdict == "healthy" else "misnamed", found
    return "named" if case.is_placed(report) else "named, misplaced", found


def score(group):
    counts = {"faulty": Counter(), "healthy": Counter()}
    for case in cases_of(group):
        for seed in SEEDS:
            result, details = outcome(case, seed)
            counts["healthy" if case.verdict == "healthy" else "faulty"][result] += 1
            if result not in ("named", "quiet"):
                print(f"{case.name}, seed {seed}: {result} {details}")
    for kind, count in counts.items():
        print(f"{group}, {kind}, {count.total()} runs: {dict(count)}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for group in sys.argv[1:] or GROUPS:
        score(group)
