import copy

import pytest

from redshank.learn.registry import make_detector

torch = pytest.importorskip("torch", reason="the extra deep is not installed")

from redshank.learn.neural.boltzmann import Rbm, contrastive_divergence  # noqa: E402
from redshank.learn.neural.dbm import Undirected, train_jointly  # noqa: E402
from redshank.learn.neural.loop import Schedule, seeded  # noqa: E402
from tests.support.networks import factors, training_of  # noqa: E402

ROWS, FRESH = factors(500), torch.tensor(factors(200, seed=1))
SCHEDULE = Schedule(epochs=8, learning_rate=0.02, patience=0)


def pretrained(name, **settings):
    training = training_of(ROWS)
    with seeded(training):
        detector = make_detector(name, units=16, learning_rate=0.02, **settings)
        return detector.pretrained(training).requires_grad_(False)


@pytest.mark.parametrize("gaussian", [True, False])
def test_contrastive_divergence_lowers_the_reconstruction_error(gaussian):
    rows, fresh = (ROWS, FRESH) if gaussian else ((ROWS > 0).astype("float32"), (FRESH > 0).float())
    training = training_of(rows)
    with seeded(training):
        machine = Rbm(12, 16, gaussian)
        before = machine.error(fresh)
        contrastive_divergence(machine, rows, SCHEDULE, training)
    assert machine.error(fresh) < 0.3 * before


def test_each_layer_of_a_dbn_learns_the_one_below_without_labels():
    below = FRESH
    for machine in pretrained("dbn", pretraining_epochs=12):
        assert machine.error(below) < 0.5 * below.var(dim=0).mean()
        below = machine(below)


def test_in_a_dbm_the_top_layer_changes_the_one_below():
    machine = pretrained("dbm", pretraining_epochs=2)
    moved = copy.deepcopy(machine)
    moved.biases[2] += 3
    assert (moved.mean_field(FRESH)[1] - machine.mean_field(FRESH)[1]).abs().max() > 0.05


def test_mean_field_settles_where_each_layer_agrees_with_the_energy():
    machine = pretrained("dbm", pretraining_epochs=2, layers=3, sweeps=25)
    states = [state.clone().requires_grad_() for state in machine.mean_field(FRESH)]
    drives = torch.autograd.grad(-len(FRESH) * machine.energy(states), states[1:])
    for state, drive in zip(states[1:], drives, strict=True):
        assert (state - drive.sigmoid()).abs().mean() < 1e-3


def test_joint_training_alone_learns_the_rows():
    training = training_of(ROWS)
    with seeded(training):
        machine = Undirected([Rbm(12, 16, True), Rbm(16, 16, False)], sweeps=2)
        train_jointly(machine, SCHEDULE, training)
    assert (machine.visible_means(machine.mean_field(FRESH)) - FRESH).square().mean() < 0.5 * FRESH.var()
