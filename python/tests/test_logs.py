import csv
from pathlib import Path

import numpy as np
import pytest

import khepera

RELEASED = Path(__file__).parents[2] / "tests/fixtures/v1"


def test_a_released_log_with_lost_replies_reads_as_it_exports(desk):
    log = khepera.read_log(RELEASED / "faults.mcap")
    desk.ok(f"log export {RELEASED}/faults.mcap --out log.csv")
    rows = list(csv.DictReader(Path("log.csv").read_text().splitlines()))
    columns = {
        "tick": log.tick,
        "time_s": log.seconds,
        "proximity_7_counts": log.proximity[:, 7],
        "light_1_counts": log.light[:, 1],
        "counter_right_pulses": log.counters[:, 1],
        "gap_2_mm": log.gaps_mm[:, 2],
        "heading_rad": log.pose[:, 2],
        "goal_bearing_rad": log.goal[:, 0],
        "speed_left_units": log.speeds_mm_s[:, 0] / 8,
        "command_right_units": log.command_mm_s[:, 1] / 8,
        "wanted_left_units": log.wanted_mm_s[:, 0] / 8,
        "acknowledged": log.acknowledged,
    }
    for name, column in columns.items():
        np.testing.assert_allclose(column, [float(row[name] or "nan") for row in rows], atol=1e-4, err_msg=name)
    assert np.isnan(log.proximity).any() and log.reason.tolist() == [row["reason"] for row in rows]
    assert log.info == desk.json(f"log info {RELEASED}/faults.mcap") and log.events[-1].kind == "end"


def test_a_cut_log_warns_and_other_files_are_refused():
    with pytest.warns(UserWarning, match="killed.mcap: the log is cut"):
        assert len(khepera.read_log(RELEASED / "killed.mcap").tick) == 72
    with pytest.raises(ValueError, match="not a readable khepera log"):
        khepera.read_log(RELEASED / "rcs.toml")
    with pytest.raises(FileNotFoundError, match="nothing.mcap"):
        khepera.read_log("nothing.mcap")
