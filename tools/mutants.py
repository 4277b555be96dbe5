"""Plant each bug of mutants.toml in a copy of the book; a claim must then fail."""

import argparse
import tomllib

from scratch_book import ROOT, build, false_claim, run_all

MUTANTS = tomllib.loads((ROOT / "tools/mutants.toml").read_text(encoding="utf-8"))


def trial(name):
    mutant = MUTANTS[name]

    def plant(copy):
        path = copy / "src" / mutant["file"]
        path.write_text(
            path.read_text(encoding="utf-8").replace(mutant["old"], mutant["new"]),
            encoding="utf-8",
        )

    result = build(mutant["page"], edit=plant)
    if sentence := false_claim(result):
        return True, f"caught  {name}, by {mutant['page']}: {sentence}"
    if result.returncode == 0:
        return False, f"MISSED  {name}: {mutant['page']} still builds"
    return False, f"CRASHED {name}, before any claim failed: {result.stderr[-1000:]}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(MUTANTS), metavar="NAME")
    names = parser.parse_args().names
    if unknown := set(names) - set(MUTANTS):
        parser.error(f"unknown {sorted(unknown)}; choose from {', '.join(MUTANTS)}")
    run_all(trial, names)
