"""Every detector that can be trained, by the name that users give."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple, cast

from redshank.schema.errors import MissingExtraError, UsageError
from redshank.schema.wording import suggestion

if TYPE_CHECKING:
    from redshank.learn.contract import Learner
    from redshank.learn.traces.contract import TraceLearner


class UnknownSettingError(UsageError):
    """The detector has no setting of that name."""


class Entry(NamedTuple):
    name: str
    family: str  # also the folder that holds it
    class_name: str
    summary: str
    module: str | None = None  # of a plugin

    @property
    def needs_torch(self) -> bool:
        return self.family == "neural" or self.name == "syscall-lstm"

    @property
    def is_installed(self) -> bool:
        return not self.needs_torch or find_spec("torch") is not None

    def load(self) -> "type[Learner]":
        if self.needs_torch:
            require_torch(self.name)
        module = import_module(self.module or f"redshank.learn.{self.family}.{self.name}".replace("-", "_"))
        learner: type[Learner] = getattr(module, self.class_name)
        return learner


# fmt: off
_ENTRIES = (
    Entry("auto", "ensemble", "Auto", "A classifier for known attacks, joined with novelty detectors for new ones"),
    Entry("decision-tree", "classical", "DecisionTree", "One tree of yes-or-no questions"),
    Entry("random-forest", "classical", "RandomForest", "The vote of many trees, each grown on a random sample"),
    Entry("boosted-trees", "classical", "BoostedTrees", "Small trees, each correcting those before it"),
    Entry("knn", "classical", "NearestNeighbours", "The vote of the nearest training rows"),
    Entry("mlp", "classical", "Perceptron", "A small dense neural network"),
    Entry("svm", "classical", "SupportVectorMachine", "A C-SVC with an RBF kernel"),
    Entry("rbf-network", "classical", "RbfNetwork", "Gaussian units on k-means centres, with a linear output"),
    Entry("gamma", "one-class", "Gamma", "Mean distance to the k nearest neighbours"),
    Entry("kmeans", "one-class", "KMeans", "Far from every centre, or in a small cluster"),
    Entry("single-linkage", "one-class", "SingleLinkage", "Outside the large clusters that chains of neighbours form"),
    Entry("ocsvm", "one-class", "OneClassSvm", "Outside the region that holds the benign rows"),
    Entry("isolation-forest", "one-class", "IsolationForest", "Easily set apart by random cuts"),
    Entry("de-rules", "rules", "DeRules", "Readable rules of intervals, found by differential evolution"),
    Entry("ga-rules", "rules", "GaRules", "Readable rules with wildcards, found by a genetic algorithm with niching"),
    Entry("fuzzy-rules", "rules", "FuzzyRules", "Weighted rules on fuzzy sets, evolved as expression trees"),
    Entry("cnn", "neural", "Cnn", "Convolutions along the inputs of a row"),
    Entry("rnn", "neural", "Rnn", "A recurrent network over each host's flows, or over the parts of a row"),
    Entry("lstm", "neural", "Lstm", "A recurrent network of long short-term memory units"),
    Entry("gru", "neural", "Gru", "A recurrent network of gated units"),
    Entry("autoencoder", "neural", "Autoencoder", "Badly rebuilt from a narrow code of the benign rows"),
    Entry("sparse-autoencoder", "neural", "SparseAutoencoder", "An autoencoder whose code has few active units"),
    Entry("denoising-autoencoder", "neural", "DenoisingAutoencoder", "An autoencoder that learns to remove noise"),
    Entry("kitnet", "neural", "KitNet", "Small autoencoders on correlated inputs, and one on their errors"),
    Entry("gan", "neural", "Gan", "Doubted by a discriminator, and unlike all that a generator makes"),
    Entry("dbn", "neural", "DeepBeliefNetwork", "Stacked restricted Boltzmann machines, fine-tuned on the labels"),
    Entry("dbm", "neural", "DeepBoltzmannMachine", "An undirected deep network with mean-field inference"),
    Entry("ae-rnn", "neural", "AutoencoderRnn", "An autoencoder of benign rows, joined with a recurrent classifier"),
    Entry("dqn", "neural", "DeepQNetwork", "Q-learning from rewards that price misses and false alarms"),
    Entry("ripper", "rules", "Ripper", "Readable rules, grown greedily and pruned by their description length"),
    Entry("episodes", "rules", "Episodes", "Breaks the association rules or serial episodes of the benign rows"),
    Entry("negative-selection", "immune", "NegativeSelection", "Matched by random detectors that avoid the benign"),
    Entry("clonal-selection", "immune", "ClonalSelection", "Rules that catch attacks are cloned and mutated"),
    Entry("dendritic-cells", "immune", "DendriticCells", "Cells weigh danger against safety in each host's flows"),
)
_FOR_TRACES = (
    Entry("auto", "traces", "TraceAuto", "Calls in a surprising order, or a set of calls unlike any normal trace's"),
    Entry("stide", "traces", "Stide", "Windows of system calls that no normal trace had"),
    Entry("syscall-lstm", "traces", "SyscallLstm", "System calls that surprise a recurrent language model"),
    Entry("ripper", "traces", "TraceRipper", "Breaks readable rules that predict the next system call"),
)
# fmt: on
DETECTORS = {entry.name: entry for entry in _ENTRIES}
TRACE_DETECTORS = {entry.name: entry for entry in _FOR_TRACES}


def require_torch(what: str) -> None:
    if find_spec("torch") is None:
        raise MissingExtraError(f"training {what} needs PyTorch", "deep")


def name_of(learner: type) -> str:
    entries = *DETECTORS.values(), *_FOR_TRACES
    return next((entry.name for entry in entries if entry.class_name == learner.__name__), learner.__name__)


def make_detector(name: str, **settings: object) -> "Learner":
    if name in TRACE_DETECTORS.keys() - DETECTORS.keys():
        raise UsageError(f"{name} learns from system-call traces, not from tables or traffic")
    return _made(name, DETECTORS, settings)


def make_trace_detector(name: str, **settings: object) -> "TraceLearner":
    if name in DETECTORS.keys() - TRACE_DETECTORS.keys():
        raise UsageError(f"{name} does not learn from system-call traces; choose one of {', '.join(TRACE_DETECTORS)}")
    return cast("TraceLearner", _made(name, TRACE_DETECTORS, settings))


def _made(name: str, entries: dict[str, Entry], settings: dict[str, object]) -> "Learner":
    if name not in entries:
        raise UsageError(f"there is no detector {name!r}{suggestion(name, DETECTORS | TRACE_DETECTORS)}")
    learner = entries[name].load()()
    known = learner.get_params()
    for key in settings.keys() - known.keys():
        raise UnknownSettingError(f"{name} has no setting {key!r}{suggestion(key, known)}")
    learner.set_params(**settings)
    return learner
