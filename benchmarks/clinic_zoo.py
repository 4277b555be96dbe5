"""Score `diagnose` on library architectures: `python benchmarks/clinic_zoo.py unseen`.

`seen` and `unseen` print a score. `harm` trains every case again, and rewrites the record
of which faults do harm. All need the libraries of requirements-test.txt.
"""

import argparse
import json
import sys
import warnings
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/clinic"))

from zoo import architectures, trials

from gradient_clinic import diagnose

PARTS = {"seen": architectures.SEEN, "unseen": architectures.UNSEEN}
SOUND_SEEDS = range(3)


def record_harm():
    table = {}
    for name in architectures.ARCHITECTURES:
        table[name] = {f: trials.harm(name, f) for f in trials.faults_for(name)}
        print(name, table[name], flush=True)
    trials.HARM.write_text(json.dumps(table, indent=1) + "\n", encoding="utf-8")


def summary(report):
    return [(finding.cause, finding.where) for finding in report.findings]


def score(names):
    alarms, outcomes = 0, Counter()
    for name in names:
        for seed in SOUND_SEEDS:
            report = diagnose(*trials.build(name, seed=seed)[0])
            if report.findings:  # a warning counts
                alarms += 1
                print(f"false alarm: {name}, seed {seed}: {summary(report)}")
    for name, fault in trials.harmful(names):
        case, places = trials.build(name, fault)
        report = diagnose(*case)
        outcome = trials.outcome(report, places)
        outcomes[outcome] += 1
        if outcome != "placed":
            print(f"{outcome}: {name}, {fault} at {places[:2]}: {summary(report)}")
    print(f"{len(names)} architectures")
    print(f"{alarms} false alarms in {len(names) * len(SOUND_SEEDS)} sound runs")
    print(f"{outcomes.total()} harmful faults: {dict(outcomes)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=[*PARTS, "harm"])
    job = parser.parse_args().job
    warnings.simplefilter("ignore")
    record_harm() if job == "harm" else score(PARTS[job])
