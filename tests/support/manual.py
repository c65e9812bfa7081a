"""The README and the pages under docs/, as their blocks, commands, links and anchors."""

import re
import shlex
from functools import cache
from itertools import dropwhile, groupby
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}


@cache
def _tokens(path):
    return MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8"))


def _inline(path, *types):
    return [child for token in _tokens(path) for child in token.children or () if child.type in types]


def blocks(path, *languages):
    """Fenced blocks in order, each with its `info` and `content`: those in these languages, or else all."""
    return [token for token in _tokens(path) if token.type == "fence" and token.info in (languages or [token.info])]


def code_spans(path):
    return [span.content for span in _inline(path, "code_inline")]


def links(path):
    return [link.attrs.get("href") or link.attrs["src"] for link in _inline(path, "link_open", "image")]


def anchors(path):
    """As GitHub makes them."""
    tokens = _tokens(path)
    headings = (tokens[place + 1].content for place, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def lines(script):
    return script.replace("\\\n", "").splitlines()


def commands(line):
    """The words of each command in a line of shell, without prompt, comment, variables or sudo."""
    lexer = shlex.shlex(re.sub(r"^\$ |sudo (-u \S+ )?", "", line), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    parts = (words for is_operator, words in groupby(lexer, lambda word: set(word) <= set("|&;()")) if not is_operator)
    found = (list(dropwhile(re.compile(r"\w+=").match, words)) for words in parts)
    return [[Path(words[0]).name, *words[1:]] for words in found if words]


def prompted_commands(path):
    """Those in `console` blocks, which cannot simply be run."""
    return [words for block in blocks(path, "console") for line in lines(block.content) for words in commands(line)]
