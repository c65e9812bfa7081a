import pytest


@pytest.fixture
def open_page(browser, tmp_path):
    """Open what `write` puts at a path. The page must ask for nothing else, and break none of its own policy."""
    path, requests, complaints = tmp_path / "report.html", [], []

    def open_report(write, **options):
        write(path)
        page = browser.new_page(**options)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(path.as_uri())
        return page

    yield open_report
    assert (set(requests), complaints) == ({path.as_uri()}, [])
