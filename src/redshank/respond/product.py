"""How outputs name the program that made them."""

from importlib.metadata import version

NAME, VERSION = "Redshank", version("redshank")
