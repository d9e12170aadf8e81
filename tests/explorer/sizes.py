"""Checks the page as it stands at the widths of a laptop, a small window and a phone."""

import os

from tests.explorer.pages import LAPTOP, button, check_accessibility
from tests.explorer.test_narrow_windows import OUT_OF_WINDOW


def check_page(page, name, *, only_pictured=False):
    """axe is slow. Unless pictures are taken, it runs at one width, or `only_pictured` at none."""
    is_pictured = bool(os.environ.get("SCREENSHOTS"))
    if is_pictured or not only_pictured:
        check_accessibility(page, name)
    page.set_viewport_size({"width": 960, "height": 800})
    assert page.evaluate(OUT_OF_WINDOW) == [], name
    # On a phone, the tree would cover the page.
    toggle = button(page, "Catalog tree")
    toggle.dispatch_event("click")
    page.set_viewport_size({"width": 390, "height": 1100})
    assert page.evaluate(OUT_OF_WINDOW) == [], name
    if is_pictured:
        check_accessibility(page, f"390-{name}")
    page.set_viewport_size(LAPTOP)
    toggle.dispatch_event("click")
