"""The ways from a page to its live notebook: Binder, Colab and a download."""

from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import nbformat
from sphinx.application import Sphinx
from sphinx.config import Config

from helpers.book.repository import Repository, find_repository

#: Opens each stored notebook. A download has left the repository, so it gets another.
STORED_NOTE = (
    "*To begin, choose **Run ▸ Run All Cells**. This notebook imports the book's "
    "package, which Binder and `make lab` provide. In another Jupyter, first run "
    '`%pip install "..[lab]"` from the repository\'s `notebooks` folder, and restart. '
    "In Colab, first run the line under “How to run it” on the book's first page.*"
)
_COLAB_MARK = "<!-- the build adds Colab here -->"
_GITHUB = "https://github.com/"


def _pip(repository: Repository, extra: str = "") -> str:
    source = f"git+{repository.url}@{repository.commit or repository.branch}"
    return f'%pip install "vanishing-gradients{extra} @ {source}"'


def download_note(repository: Repository) -> str:
    if repository.url:
        how = f"run `{_pip(repository, '[lab]')}`"
    else:
        how = 'run `pip install ".[lab]"` in a copy of the book\'s repository'
        how += f" at commit {repository.commit}" if repository.commit else ""
    return (
        f"*This notebook imports the book's package. To install it, {how}, and restart "
        "JupyterLab. Then choose **Run ▸ Run All Cells**.*"
    )


def launch_links(repository: Repository, page: str) -> dict[str, str]:
    if not repository.url:
        return {}
    path, branch = repository.url.split("/", 3)[3], quote(repository.branch, safe="")
    on_github = repository.url.startswith(_GITHUB)
    place = f"gh/{path}" if on_github else f"gl/{quote(path, safe='')}"
    links = {
        "Binder": f"https://mybinder.org/v2/{place}/{branch}?urlpath=lab/tree/{page}.ipynb"
    }
    if on_github:
        colab = "https://colab.research.google.com/github"
        links["Colab"] = f"{colab}/{path}/blob/{branch}/{page}.ipynb"
    return links


def _configure(repository: Repository, _app: Sphinx, config: Config) -> None:
    config.html_theme_options.update(
        repository_url=repository.url,
        repository_branch=repository.branch,
        use_repository_button=bool(repository.url),
        launch_buttons={},  # The theme's own links break on GitLab's subgroups.
    )


def _explain_colab(
    repository: Repository, _app: Sphinx, _page: str, source: list[str]
) -> None:
    if repository.url.startswith(_GITHUB):
        source[0] = source[0].replace(
            _COLAB_MARK,
            "**In Colab**, also under the rocket: first run this line in a new cell. "
            "Colab shows the book's boxes and computed numbers as raw markup, so keep "
            f"the page open beside it.\n\n```text\n{_pip(repository)}\n```",
        )


def _add_buttons(
    repository: Repository,
    _app: Sphinx,
    page: str,
    _template: str,
    context: dict[str, Any],
    _doctree: object,
) -> None:
    links = launch_links(repository, page)
    if not links or not page.startswith("notebooks/"):
        return
    logos = {"Binder": "logo_binder.svg", "Colab": "logo_colab.png"}
    buttons = [
        {
            "type": "link",
            "text": name,
            "tooltip": f"Run in {name}",
            "icon": f"_static/images/{logos[name]}",
            "url": url,
        }
        for name, url in links.items()
    ]
    rocket = {"type": "group", "icon": "fas fa-rocket", "label": "launch-buttons"}
    rocket["tooltip"] = "Run this notebook"
    context["header_buttons"].insert(0, rocket | {"buttons": buttons})


def _finish(repository: Repository, app: Sphinx, error: Exception | None) -> None:
    if error:
        return
    for path in Path(app.outdir).glob("_sources/notebooks/*.ipynb"):
        notebook = nbformat.read(path, as_version=4)
        opening = notebook.cells[0]
        opening.source = opening.source.replace(STORED_NOTE, download_note(repository))
        nbformat.write(notebook, path)
    if not repository.url:
        print(
            f"The pages have no Binder or Colab button, because {repository.why_not}. "
            "To add them, set BOOK_REPOSITORY=https://github.com/OWNER/NAME."
        )
    elif not repository.url.startswith(_GITHUB):
        print("The pages have no Colab button, because Colab reads only from GitHub.")


def connect(app: Sphinx) -> None:
    repository = find_repository(Path(app.srcdir))
    app.connect("config-inited", partial(_configure, repository), priority=100)
    app.connect("source-read", partial(_explain_colab, repository))
    app.connect("html-page-context", partial(_add_buttons, repository), priority=900)
    app.connect("build-finished", partial(_finish, repository))
