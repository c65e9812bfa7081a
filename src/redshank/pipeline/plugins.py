"""Detectors from a Python file of the user's own.

Only `--plugin` leads here. It adds names to the registries, so a model, a checkpoint or a settings file can name no
more than what the person at the command line has loaded.
"""

import inspect
import re
import sys
import traceback
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType

from redshank.detect import registry as streams
from redshank.detect.detector import Detector
from redshank.learn import registry as learners
from redshank.schema.errors import FileError


def load_plugin(path: Path) -> list[str]:
    """Runs the file, and gives the names of the detectors that it defines."""
    module = _imported(path)
    own = [each for each in vars(module).values() if isinstance(each, type) and each.__module__ == module.__name__]
    # Asking for `Learner` itself would import scikit-learn for a file that only watches traffic.
    found = [each for each in dict.fromkeys(own) if issubclass(each, Detector) or hasattr(each, "fit_scorer")]
    complete = [each for each in found if not inspect.isabstract(each)]
    if found and not complete:
        missing = " and ".join(sorted(vars(found[-1])["__abstractmethods__"]))
        raise FileError(path, f"{found[-1].__name__} lacks {missing}")
    if not complete:
        raise FileError(path, "it defines no class that extends Detector, OneClass or Classifier")
    return [_add_watcher(each, path) if issubclass(each, Detector) else _add_learner(each, path) for each in complete]


def _imported(path: Path) -> ModuleType:
    if path.suffix != ".py" or not path.is_file():
        raise FileError(path, "a plugin is a .py file" if path.exists() else "No such file or directory")
    name = f"redshank.detect.plugin_{path.stem}"  # a checkpoint holds only classes of that package
    if name in sys.modules:
        raise FileError(path, "a plugin of this name is already loaded")
    loader = SourceFileLoader(name, str(path))
    spec = spec_from_loader(name, loader)
    assert spec
    source = path.read_bytes()  # never a cached copy, which nobody has read
    module = sys.modules[name] = module_from_spec(spec)
    try:
        exec(loader.source_to_code(source, path), vars(module))
    except Exception as error:
        del sys.modules[name]
        raise FileError(path, _failure(error, path)) from error
    return module


def _failure(error: Exception, path: Path) -> str:
    """The last of the plugin's own lines that the error passed, and its cause."""
    frames = traceback.extract_tb(error.__traceback__)
    line, cause = next((each.lineno for each in reversed(frames) if each.filename == str(path)), None), str(error)
    if isinstance(error, SyntaxError) and not line:  # none of the file has run
        line, cause = error.lineno, error.msg
    return ": ".join(filter(None, [f"line {line}" if line else "", type(error).__name__, " ".join(cause.split())]))


def _add_watcher(detector: type[Detector], path: Path) -> str:
    if not hasattr(detector, "name"):
        detector.name = _spelt(detector, "_")
    _require_free(detector.name, detector.name in streams.choices(), path)
    streams.GROUPS["plugins"] = *streams.GROUPS.get("plugins", ()), detector
    return detector.name


def _add_learner(learner: type, path: Path) -> str:
    name = _spelt(learner, "-")
    _require_free(name, name in {*learners.DETECTORS, *learners.TRACE_DETECTORS, "majority", "one-rule"}, path)
    _require_free(learner.__name__, learners.name_of(learner) != learner.__name__, path)
    learners.DETECTORS[name] = learners.Entry(name, "plugin", learner.__name__, f"From {path}", learner.__module__)
    return name


def _require_free(name: str, is_taken: bool, path: Path) -> None:
    if is_taken:
        raise FileError(path, f"the name {name!r} is taken; give the detector another")


def _spelt(detector: type, joint: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", joint, detector.__name__).lower()
