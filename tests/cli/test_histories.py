"""Seeded histories of all commands, with faults and rivals, equal the plain model. `make soak` draws more."""

import pytest
from history import History

pytestmark = pytest.mark.release_only

WAYS = ["files", "tap", "files", "snapshots", "files", "log", "files", "cursor", "files", "files"]


def test_a_history(p, validator, soak_seed, request, record_property):
    history = History(p, validator, request.node.callspec.id, WAYS[soak_seed % len(WAYS)], request)
    history.send()
    for _ in range(24):
        history.step()
    # A fault may be set for a step that its command never reaches.
    for _ in range(30):
        if not history.faults:
            history.send()
    assert history.faults, "no fault struck, so this history has tested none"
    history.check()
    for fault in history.faults:
        record_property("fault", fault)
