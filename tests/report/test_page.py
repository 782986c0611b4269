import pytest

from regretless.report.page import write_page


@pytest.mark.parametrize("width", [360, 1200])
def test_a_title_stays_text_and_fits(tmp_path, open_page, width):
    title = "<b>x</b><script>alert(1)</script>" + "w" * 200
    page = open_page(write_page(tmp_path / "page.html", "base.html", title=title), width)
    assert page.find_element("tag name", "h1").text == title


def test_a_missing_folder_is_named_and_no_draft_is_left(tmp_path):
    with pytest.raises(OSError, match=r"nowhere/page\.html"):
        write_page(tmp_path / "nowhere" / "page.html", "base.html", title="t")
    assert list(tmp_path.iterdir()) == []
