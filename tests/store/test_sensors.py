from redshank.store.sensors import find_sensor, list_sensors, save_sensor
from tests.support.queues import watch


def test_a_silent_sensor_is_listed_however_many_are_well(store):
    with store.writing():
        for sensor in (watch("silent", silent_seconds=90), *(watch(f"well {number}") for number in range(201))):
            save_sensor(store, sensor)
    assert [each.origin for each in list_sensors(store) if not each.is_alive] == ["silent"]
    assert find_sensor(store, "well 7").is_alive and find_sensor(store, "unknown") is None
