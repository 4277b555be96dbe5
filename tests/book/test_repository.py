import re
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from helpers.book.launch import STORED_NOTE, download_note, launch_links
from helpers.book.repository import Repository, find_repository, public_url

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "remote",
    [
        "https://github.com/owner/my.book",
        "https://github.com/owner/my.book.git\n",
        "https://user:token@github.com/owner/my.book/",
        "git@github.com:owner/my.book.git",
        "ssh://git@github.com/owner/my.book.git",
        "ssh://git@github.com:22/owner/my.book.git",
        "ssh://git@ssh.github.com:443/owner/my.book.git",
        "https://www.github.com/owner/my.book",
        "https://GitHub.com/owner/my.book",
        "github.com/owner/my.book",
    ],
)
def test_each_spelling_of_a_remote_gives_its_page_without_credentials(remote):
    assert public_url(remote) == "https://github.com/owner/my.book"


@pytest.mark.parametrize(
    "remote",
    [
        "",
        "/srv/book.git",
        "git@intranet:owner/book.git",
        "https://github.com/a/b/tree/main",
    ],
)
def test_a_remote_that_binder_cannot_reach_gives_no_address(remote):
    assert public_url(remote) is None


def test_an_owner_named_by_a_number_is_not_a_port():
    assert public_url("git@github.com:123/book.git") == "https://github.com/123/book"


def test_a_gitlab_subgroup_opens_in_binder_and_not_in_colab():
    url = public_url("git@gitlab.com:school/course/book.git")
    assert launch_links(Repository(url, "term/2", ""), "notebooks/x") == {
        "Binder": "https://mybinder.org/v2/gl/school%2Fcourse%2Fbook/term%2F2"
        "?urlpath=lab/tree/notebooks/x.ipynb"
    }


@pytest.fixture
def git(tmp_path, monkeypatch):
    monkeypatch.delenv("BOOK_REPOSITORY", raising=False)

    def run(command):
        command = f"git -c user.name=t -c user.email=t@example.org {command}"
        return subprocess.check_output(command.split(), cwd=tmp_path, text=True).strip()

    return run


def test_the_setting_wins_over_the_git_remote(git, tmp_path, monkeypatch):
    git("init -q")
    git("remote add origin git@github.com:from/git.git")
    assert find_repository(tmp_path).url == "https://github.com/from/git"
    monkeypatch.setenv("BOOK_REPOSITORY", "https://gitlab.com/from/setting")
    assert find_repository(tmp_path).url == "https://gitlab.com/from/setting"
    monkeypatch.setenv("BOOK_REPOSITORY", "my book")
    with pytest.raises(ValueError, match="OWNER/NAME"):
        find_repository(tmp_path)


def test_each_copy_without_a_public_repository_says_why(git, tmp_path, monkeypatch):
    assert "not a git clone" in find_repository(tmp_path).why_not
    git("init -q")
    assert "no remote" in find_repository(tmp_path).why_not
    git("remote add origin git@intranet:owner/book.git")
    assert "neither GitHub nor GitLab" in find_repository(tmp_path).why_not
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "git is not installed" in find_repository(tmp_path).why_not


def what_pip_gets(note):
    return re.search(r'pip install "(.*?)"', note)[1]


def test_a_download_installs_the_commit_that_built_it(git, tmp_path):
    git("init -q")
    git("commit -q --allow-empty -m first")
    commit = git("rev-parse HEAD")
    assert commit in download_note(find_repository(tmp_path))
    git("remote add origin git@github.com:owner/book.git")
    wanted = Requirement(what_pip_gets(download_note(find_repository(tmp_path))))
    assert wanted.url == f"git+https://github.com/owner/book@{commit}"


def test_a_stored_notebook_installs_the_clone_around_it():
    folder = what_pip_gets(STORED_NOTE).removesuffix("[lab]")
    assert (ROOT / "notebooks" / folder / "pyproject.toml").exists()


def test_a_wrong_python_is_refused_before_anything_is_made(tmp_path):
    (tmp_path / "tools").mkdir()
    script = (ROOT / "tools/install.py").read_text(encoding="utf-8")
    here = "{}.{}".format(*sys.version_info)
    copy = tmp_path / "tools/install.py"
    copy.write_text(script.replace(f'"{here}"', '"3.99"'), encoding="utf-8")
    result = subprocess.run([sys.executable, copy], capture_output=True, text=True)
    assert re.search(f"needs Python 3.* to 3.*, and this is {here}", result.stderr)
    assert not (tmp_path / ".venv").exists()
