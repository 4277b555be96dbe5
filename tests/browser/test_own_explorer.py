"""`explore(pin=True, address=True)`, which a reader's own page may use."""

import re

from playwright.sync_api import expect

from helpers.explorer import Frame, Slider, bundle
from helpers.explorer.declaration import Explorer
from helpers.explorer.static import to_html
from helpers.figures import Axis, line, plot


def view(slope):
    return Frame(
        [plot("Line", [line([0, 1], [0, slope])], "x", Axis("y", 0, 3))], f"at {slope}"
    ).spec


def test_the_address_follows_the_pin_and_the_slider_and_back(new_reader, tmp_path):
    explorer = Explorer(
        view, [Slider("slope", "Slope", [1, 2, 3])], "A.", {}, True, True
    )
    for name, text in {
        "plotly.js": bundle.plotly_script(),
        "page.js": bundle.page_script(),
        "page.html": f'<meta charset="utf-8"><style>{bundle.styles()}</style>'
        f'<a href="#end">End</a>{to_html(explorer)}'
        '<script src="plotly.js" defer></script><script src="page.js" defer></script>',
    }.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    page = new_reader(f"{tmp_path.as_uri()}/").visit("page", "?slope=2)")
    caption, curves = page.locator(".vg-caption").first, page.locator(".js-line")
    expect(caption).to_have_text("at 2")

    page.get_by_role("link", name="End").click()
    page.get_by_role("button", name="Pin").click()
    page.get_by_role("slider").press("End")
    expect(page).to_have_url(re.compile(r"\?slope=3&pin.slope=2$"))
    expect(curves).to_have_count(2)

    page.go_back()
    expect(caption).to_have_text("at 2")
    expect(curves).to_have_count(1)
