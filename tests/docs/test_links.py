import re

import pytest

from tests.support import manual


@pytest.mark.parametrize("page", manual.PAGES)
def test_links_resolve(page):
    path = manual.PAGES[page]
    for link in manual.links(path):
        if "://" not in link:
            name, _, anchor = link.partition("#")
            target = path.parent / (name or path.name)
            assert target.exists(), link
            assert not anchor or anchor in manual.anchors(target), link


def test_the_readme_lists_every_page():
    assert {f"docs/{name}.md" for name in manual.PAGES.keys() - {"README"}} <= {*manual.links(manual.PAGES["README"])}


def test_pages_that_the_code_names_exist():
    files = [path for each in ("src/**/*.py", "benchmarks/**/*.py", "packaging/*") for path in manual.ROOT.glob(each)]
    named = {name for path in files for name in re.findall(r"docs/([\w-]+)\.md", path.read_text(encoding="utf-8"))}
    assert named
    assert named <= manual.PAGES.keys()
