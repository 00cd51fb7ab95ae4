import pytest

from alerts.conftest import mosquitto  # noqa: F401
from console.conftest import serve, store  # noqa: F401
from frigate.stand_in import Frigate


@pytest.fixture
def frigate(mosquitto):  # noqa: F811
    with Frigate(mosquitto.start().port) as made:
        yield made.start()
