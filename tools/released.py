"""Run each release's notebooks on today's package: ``python tools/released.py [PAGE ...]``.

They run as a downloaded copy does, in a live kernel. This needs the git history.
"""

import argparse
import os
import subprocess
from pathlib import PurePosixPath

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from scratch_book import ROOT, run_all

from helpers.claims import FALSE_MARK

RELEASES = sorted(path.stem for path in ROOT.glob("tests/released/*.json"))


def git(*arguments):
    return subprocess.check_output(["git", *arguments], cwd=ROOT, encoding="utf-8")


def trial(case):
    commit, path = case
    notebook = nbformat.reads(git("show", f"{commit}:{path}"), as_version=4)
    try:
        NotebookClient(notebook, extra_arguments=["--log-level=ERROR"]).execute()
    except CellExecutionError as error:
        return False, f"FAILS   {path} of {commit}: {error.ename}: {error.evalue}"
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            text = output.get("data", {}).get("text/plain", "")
            if text.startswith(FALSE_MARK):
                return False, f"FAILS   {path} of {commit}: {text}"
    return True, f"runs    {path} of {commit}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", metavar="PAGE")
    pages = parser.parse_args().pages
    cases = [
        (commit, path)
        for commit in RELEASES
        for path in git("ls-tree", "--name-only", commit, "notebooks/").split()
        if not pages or PurePosixPath(path).stem in pages
    ]
    if not cases:
        parser.error(f"no release has a notebook named {' or '.join(pages)}")
    os.environ["OMP_NUM_THREADS"] = "1"
    run_all(trial, cases)
