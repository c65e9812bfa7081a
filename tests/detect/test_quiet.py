import pytest

from redshank.lab.simulator import Office, lookalikes


@pytest.mark.parametrize("scene", lookalikes.SCENES, ids=lambda scene: scene.__name__)
def test_a_look_alike_is_silent_on_its_own(incidents_in, scene):
    assert incidents_in(scene(Office(seed=3, hosts=20, hours=8))) == []
