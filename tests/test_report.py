"""The report kit in a real browser, on the sample that tests/c/test_report.c writes."""

import subprocess

import pytest
from browser import open_report
from support import BUILD

NAME = "</title></script><img src=x>'\"&amp;"


def test_a_report_shows_its_parts_and_keeps_text_as_text(tmp_path):
    subprocess.run([BUILD / "tests" / "c" / "test_report", tmp_path / "report.html", NAME], check=True)
    with open_report(tmp_path / "report.html") as page:
        assert page.count("img") == 3 + 5
        assert page.count("svg") == 3 + 2
        for selector in ["header p", ".facts div + div b", "td", ".keys"]:
            assert page.text(selector) == NAME
        assert page.text("tr:last-child").split() == ["total", "37.0", "\N{EN DASH}"]
        assert page.text(".frames figcaption") == "Frame <2>"
        assert page.scroll_frames(9) == "Frame <4>"
        assert page.scroll_frames(-1) == "Frame <3>"
        assert page.evaluate("document.querySelector('.frames img:not([hidden])').alt") == "Frame <3>"


@pytest.mark.unsanitized
def test_the_browser_helper_finds_faults(tmp_path):
    (tmp_path / "bad.html").write_text("<img src=absent.png><script>console.error('oh'); nothing()</script>")
    with pytest.raises(AssertionError) as failure, open_report(tmp_path / "bad.html"):
        pass
    for fault in ["broken picture", "request: file:", "console:", "exception:"]:
        assert fault in str(failure.value)
