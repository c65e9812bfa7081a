"""What makes each one-class network the method that it is named after."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import redshank
from redshank.learn.model_file import save_model
from redshank.learn.registry import make_detector
from redshank.schema.errors import DataError
from tests.support.connections import connections

torch = pytest.importorskip("torch", reason="the extra deep is not installed")

from redshank.learn.neural.kitnet import correlated_groups  # noqa: E402
from tests.support.networks import factors, network_of  # noqa: E402

ROWS, FRESH = factors(600), torch.tensor(factors(300, seed=1))
FRAME, LABELS = connections(1000)


def test_an_autoencoder_notices_a_broken_correlation_among_usual_values():
    network = network_of("autoencoder", ROWS, code_units=3, epochs=10)
    broken = torch.cat([FRESH[:, :2].roll(1, 0), FRESH[:, 2:]], 1)
    assert roc_auc_score(np.arange(600) >= 300, network(torch.cat([FRESH, broken]))) > 0.85


def test_many_odd_inputs_outweigh_one_wild_one():
    network = network_of("autoencoder", ROWS, code_units=3, epochs=5)
    wild, odd = torch.zeros(1, 12), 4.0 * (-1) ** torch.arange(12)[None]
    wild[0, 0] = 100
    assert network(odd) > network(wild) > network(FRESH).max()


def test_the_sparse_code_is_sparse_and_still_rebuilds():
    sparse, free = (network_of("sparse-autoencoder", ROWS, epochs=12, penalty=penalty) for penalty in (1.0, 1e-9))
    assert sparse.encoder(FRESH).mean() < 0.1 < 0.3 < free.encoder(FRESH).mean()
    assert (sparse.rebuild(FRESH) - FRESH).square().mean() < 0.3 * FRESH.var()


def test_the_denoiser_removes_more_noise_than_a_plain_autoencoder():
    noisy = FRESH + torch.tensor(np.random.default_rng(2).normal(size=FRESH.shape), dtype=torch.float32)
    networks = (
        network_of("denoising-autoencoder", ROWS, epochs=10, noise=1.0),
        network_of("autoencoder", ROWS, epochs=10),
    )
    denoised, plain = ((network.rebuild(noisy) - FRESH).square().mean() for network in networks)
    assert denoised < min(0.3, 0.9 * plain)


def test_the_gan_forges_benign_rows_and_joins_both_scores():
    both = network_of("gan", ROWS + 2, epochs=15, code_units=3)
    usual = FRESH + 2
    odd = usual + 6 * torch.eye(12)[torch.arange(300) % 12]
    with torch.random.fork_rng():
        torch.manual_seed(0)
        forged = both.forge(500, usual.device)
    assert abs(forged.mean() - 2) < 0.5 < forged.std(dim=0).min()
    assert torch.corrcoef(forged.T)[0, 1] > 0.8
    scores = {}
    for both.share in (0, 0.5, 1):
        scores[both.share] = both(torch.cat([usual, odd]))
        assert roc_auc_score(np.arange(600) >= 300, scores[both.share]) > 0.9
    assert not torch.allclose(scores[0], scores[1], atol=0.1)
    assert torch.allclose(scores[0.5], (scores[0] + scores[1]) / 2, atol=1e-5)


def test_kitnet_groups_correlated_inputs_and_never_more_than_ten():
    rows = np.hstack([factors(500, copies=7), factors(500, seed=1, copies=25)[:, :25], np.ones((500, 12))])
    groups = correlated_groups(rows, 10)
    assert sorted(index for group in groups for index in group) == list(range(58))
    assert max(map(len, groups)) == 10
    assert all(list(range(first, first + 7)) in map(sorted, groups) for first in (0, 7, 14))


def test_each_of_kitnets_autoencoders_sees_only_its_group():
    ensemble = network_of("kitnet", ROWS, epochs=1, group_size=4).ensemble
    changed = FRESH + 3 * torch.eye(12)[0]
    assert (ensemble(changed.T) != ensemble(FRESH.T)).any(dim=1).sum() == 1 < len(ensemble.members)


def test_kitnet_follows_a_drift_online_and_keeps_its_budget(tmp_path):
    def drifted(count, seed):
        rows = factors(count, seed)
        rows[:, ::2] *= -1
        return rows

    learner, later = (
        make_detector("kitnet", epochs=15, clean=False).partial_fit(ROWS),
        drifted(1000, 99),
    )
    before = learner.score_samples(later)
    assert (learner.predict(later) == -1).mean() > 0.3
    for seed in range(12):
        learner.partial_fit(drifted(400, seed))
    assert np.median(learner.score_samples(later)) > np.median(before) + 0.5
    assert (learner.predict(later) == -1).mean() < 0.03
    save_model(learner.model_, tmp_path / "model")
    assert redshank.load_model(tmp_path / "model").about["rows"] == {"normal": 600 + 12 * 400}


def test_online_kitnet_passes_over_labelled_attacks_and_survives_a_bad_batch():
    learner, attacks = make_detector("kitnet", epochs=2).fit(FRAME, LABELS), LABELS != "normal"
    before = learner.model_.score(FRAME)
    learner.partial_fit(FRAME.filter(attacks), LABELS[attacks])
    with pytest.raises(DataError, match="diverged"):
        learner.set_params(learning_rate=1e6).partial_fit(FRAME, LABELS)
    with pytest.raises(DataError, match="lacks rate"):
        learner.partial_fit(FRAME.drop("rate"))
    assert learner.set_params(learning_rate=0.01).partial_fit(FRAME[:0]).model_.score(FRAME).equals(before)


def test_rows_are_cleaned_unless_labels_name_the_attacks():
    frame = pl.concat([FRAME, pl.concat([FRAME[:1].with_columns(bytes=1e9)] * 50)])
    labels = [*LABELS, *["normal"] * 50]
    notes = [make_detector("autoencoder", epochs=1).fit(frame, given).model_.about["notes"] for given in (None, labels)]
    assert [any("cleaning" in note for note in each) for each in notes] == [True, False]


def test_online_kitnet_goes_on_with_both_of_its_fits():
    rows = np.vstack([ROWS, np.full((40, 12), 5, np.float32)])
    learner = make_detector("kitnet", epochs=1).fit(rows)
    before, after = learner.model_.scorer, learner.partial_fit(rows).model_.scorer
    assert not np.allclose(before.upper(rows), after.upper(rows))
    assert not np.allclose(before.lower(rows), after.lower(rows))
