"""A `sitecustomize` module that hides PyTorch."""

# As if it were not installed: it is not found, cannot be imported, and stays out of `sys.modules`.
HIDING = """
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "torch" else find(name, *rest)
"""
