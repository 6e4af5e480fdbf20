from datetime import datetime, timezone

import pytest

from maskwright.frontends.schema.python_types import moments


@pytest.fixture
def fixed_present(monkeypatch):
    """Seeded replies would change with the clock. Pydantic's own present lies between these edges."""
    edges = {False: "2020-02-03T04:05:06.789", True: "2090-02-03T04:05:06.789"}
    monkeypatch.setattr(
        moments,
        "edge_of_present",
        lambda is_future: datetime.fromisoformat(edges[is_future]).replace(tzinfo=timezone.utc),
    )
