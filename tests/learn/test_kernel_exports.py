import numpy as np
import pytest
from sklearn.svm import SVC, OneClassSVM

from redshank.learn.classical.svm import pairwise_margins
from redshank.learn.one_class.ocsvm import outlier_margin

ROWS = np.random.default_rng(0).normal(size=(300, 5)).astype(np.float32)


@pytest.mark.parametrize("classes", [2, 4])
def test_pairwise_margins_match_libsvm(classes):
    svc = SVC(gamma=0.3, decision_function_shape="ovo").fit(ROWS, ROWS[:, :classes].argmax(axis=1))
    np.testing.assert_allclose(pairwise_margins(svc)(ROWS).squeeze(), svc.decision_function(ROWS), atol=1e-4)


def test_the_outlier_margin_is_the_decision_function_turned_round():
    svm = OneClassSVM(gamma=0.3).fit(ROWS)
    np.testing.assert_allclose(outlier_margin(svm)(ROWS)[:, 0], -svm.decision_function(ROWS), atol=1e-4)
