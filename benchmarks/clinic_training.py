"""Score `watch` or `repair` by training: `python benchmarks/clinic_training.py repair`."""

import argparse
import copy
import sys
import warnings
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/clinic"))

import runs
import starts
import torch

from gradient_clinic import repair, watch


def watched(build, variant):
    run = runs.Run(build, variant)
    with watch(run.model, run.optimizer) as monitor:
        run.train()
    x, y = runs.digits()
    accuracy = (run.forward(x).argmax(1) == y).float().mean().item()
    return [(finding.step, finding.cause) for finding in monitor.findings], accuracy


def score_watch():
    alarms, named, sound = [], [], {}
    for build, (name, variant) in product(runs.MODELS, runs.SOUND.items()):
        found, accuracy = watched(build, variant)
        sound.setdefault(build, accuracy)
        alarms.append(bool(found))
        if found:
            print(f"disturbed: {build.__name__}, {name}: {found}")
    for build, (name, fault) in product(runs.MODELS, runs.FAULTS.items()):
        variant, onset, causes = fault
        found, accuracy = watched(build, variant)
        if accuracy > sound[build] - 0.1:
            print(f"harmless, left out: {build.__name__}, {name}")
            continue
        step, cause = found[0] if found else (-1, None)
        named.append(cause in causes and onset <= step <= onset + runs.IN_TIME)
        if not named[-1]:
            print(f"not named in time: {build.__name__}, {name}: {found}")
    print(f"{sum(named)} of {len(named)} faults named in time")
    print(f"{sum(alarms)} of {len(alarms)} sound runs disturbed")


def score_repair():
    fixes = {
        "none": lambda model: model,
        "repair": lambda model: repair(model, *starts.batch()).model,
        "He": starts.he,
        "LSUV": starts.lsuv,
    }
    close, total = dict.fromkeys(fixes, 0), 0
    for seed, (name, start) in product(range(2), starts.STARTS.items()):
        build, expert, optimizer = start
        torch.manual_seed(seed)
        model = build()
        scores = {
            key: starts.accuracy_after_training(fix(copy.deepcopy(model)), optimizer)
            for key, fix in {**fixes, "expert": expert}.items()
        }
        print(f"{name:<26}", *(f"{k} {v:4.0%} " for k, v in scores.items()), flush=True)
        if scores["none"] < scores["expert"] - 0.1:  # else the start was no failure
            total += 1
            for key in fixes:
                close[key] += scores[key] >= scores["expert"] - 0.1
    print(f"Within 10 points of the expert, of {total} failing models: {close}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["watch", "repair"])
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    {"watch": score_watch, "repair": score_repair}[parser.parse_args().job]()
