"""Find the public repository, branch and commit that this copy of the book came from."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

_REMOTE = re.compile(
    r"(?:[\w+]+://)?(?:[^@/]+@)?(?:www\.|ssh\.|altssh\.)?"
    r"(?P<host>github\.com|gitlab\.com)(?::\d+/|:/?|/)"
    r"(?P<path>[\w.-]+(?:/[\w.-]+?)+)(?:\.git)?/?",
    re.IGNORECASE,
)
_SETTING = "BOOK_REPOSITORY"


@dataclass(frozen=True)
class Repository:
    #: A web address, or "" and then `why_not`.
    url: str
    branch: str
    commit: str
    why_not: str = ""


def public_url(remote: str) -> str | None:
    """The web address of a GitHub or GitLab remote, without any credentials."""
    match = _REMOTE.fullmatch(remote.strip())
    if not match:
        return None
    host, path = match["host"].lower(), match["path"]
    # Only GitLab has groups within groups, and its own pages are under /-/.
    is_page = path.count("/") > 1 if host == "github.com" else "/-/" in path
    return None if is_page else f"https://{host}/{path}"


def _git(root: Path, *arguments: str) -> str:
    if not shutil.which("git"):
        return ""
    answer = subprocess.run(
        ["git", *arguments], cwd=root, capture_output=True, encoding="utf-8"
    )
    return answer.stdout.strip() if answer.returncode == 0 else ""


def find_repository(root: Path) -> Repository:
    setting = os.environ.get(_SETTING)
    if setting and not public_url(setting):
        raise ValueError(
            f"{_SETTING} must look like https://github.com/OWNER/NAME "
            "or https://gitlab.com/OWNER/NAME"
        )
    branch = os.environ.get("BOOK_BRANCH", "main")
    # A ZIP download may be unpacked inside some other repository.
    is_clone = (root / ".git").exists()
    commit = _git(root, "rev-parse", "HEAD") if is_clone else ""
    remote = _git(root, "config", "--get", "remote.origin.url") if is_clone else ""
    if url := public_url(setting or remote):
        return Repository(url, branch, commit)
    if not is_clone:
        why_not = "this copy is not a git clone"
    elif not shutil.which("git"):
        why_not = "git is not installed"
    elif not remote:
        why_not = "this clone has no remote named origin"
    else:
        why_not = "the remote named origin is on neither GitHub nor GitLab"
    return Repository("", branch, commit, why_not)
