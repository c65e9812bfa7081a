"""Every detector that can be trained, by the name that users give."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from redshank.schema.errors import RedshankError, UsageError
from redshank.schema.wording import suggestion

if TYPE_CHECKING:
    from redshank.learn.contract import Learner


class Entry(NamedTuple):
    name: str
    family: str  # also the folder that holds it
    class_name: str
    summary: str

    @property
    def is_installed(self) -> bool:
        return self.family != "neural" or find_spec("torch") is not None

    def load(self) -> "type[Learner]":
        if self.family == "neural":
            require_torch(self.name)
        module = import_module(f"redshank.learn.{self.family}.{self.name}".replace("-", "_"))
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
# fmt: on
DETECTORS = {entry.name: entry for entry in _ENTRIES}


def require_torch(what: str) -> None:
    if find_spec("torch") is None:
        raise RedshankError(f"training {what} needs PyTorch; in Redshank's folder, run: pip install '.[deep]'")


def name_of(learner: type) -> str:
    return next((entry.name for entry in _ENTRIES if entry.class_name == learner.__name__), learner.__name__)


def make_detector(name: str, **settings: object) -> "Learner":
    if name not in DETECTORS:
        raise UsageError(f"there is no detector {name!r}{suggestion(name, DETECTORS)}")
    learner = DETECTORS[name].load()()
    known = learner.get_params()
    for key in settings.keys() - known.keys():
        raise UsageError(f"{name} has no setting {key!r}{suggestion(key, known)}")
    learner.set_params(**settings)
    return learner
