import multiprocessing
import sys
import threading

import gymnasium
import numpy as np
import pytest
from braitenberg import vehicle
from gymnasium.utils.env_checker import check_env

import khepera

ID = "khepera/Goal-v0"
OPEN_FLOOR = "version = 1\nsize = [900, 600]\nstart = [{ at = [200, 300], degrees = 0 }]\nlamp = { at = [500, 300] }\n"


def play(env, policy):
    """Gives the total reward, and the last step's results."""
    total = 0.0
    while True:
        _, reward, terminated, truncated, info = env.step(policy(env.unwrapped.seen))
        total += reward
        if terminated or truncated:
            return total, terminated, truncated, info


def as_action(seen):
    return np.array(vehicle(seen)) / seen.body.top_speed_mm_s


@pytest.mark.parametrize("options", [{}, {"worlds": ["mover", "maze"], "profile": "khepera1", "goal": "X,Y"}])
def test_it_passes_gymnasiums_checker(options):
    check_env(gymnasium.make(ID, render_mode="rgb_array", **options).unwrapped)


def test_a_seed_fixes_every_episode_and_no_seed_fixes_none():
    def firsts(env, **seed):
        return [env.reset(**seed)[0].tolist(), env.reset()[0].tolist()]

    seeded = firsts(gymnasium.make(ID, seed=5))
    assert seeded == firsts(gymnasium.make(ID), seed=5) and seeded[0] != seeded[1]
    assert firsts(gymnasium.make(ID)) != firsts(gymnasium.make(ID))


def test_the_reward_is_the_way_made_good_and_the_arrival(desk):
    (desk.folder / "open.toml").write_text(OPEN_FLOOR)
    env = gymnasium.make(ID, worlds=desk.folder / "open.toml", goal="X,Y", seed=0)
    env.reset()
    total, terminated, truncated, info = play(env, as_action)
    assert (terminated, truncated, info) == (True, False, {"is_success": True, "hold": "arrived", "contacts": 0})
    assert total == pytest.approx(10 + (300 - 25) / 100, abs=0.1)
    with pytest.raises(RuntimeError, match="reset"):
        env.step([0, 0])


def test_a_false_claim_is_no_success(desk):
    (desk.folder / "open.toml").write_text(OPEN_FLOOR)
    env = gymnasium.make(ID, worlds="open.toml", goal="X,Y", faults="turned=60@0.5s:1s", seed=0)
    env.reset()
    total, _, _, info = play(env, as_action)
    assert (info["hold"], info["is_success"]) == ("arrived", False) and total < 5


def test_the_shield_guards_a_policy_that_only_drives_on():
    env = gymnasium.make(ID, worlds="three-box", desk="plain", time_limit=30, seed=0)
    env.reset()
    _, terminated, truncated, info = play(env, lambda _: [9, 9])
    seen = env.unwrapped.seen
    assert (terminated, truncated, info["contacts"], seen.tick) == (False, True, 0, 600)
    assert seen.restraint == "blocked" and seen.observation[-1] == 1 and seen.observation[:8].max() > 0.7


def test_a_frame_shows_the_robot_move():
    env = gymnasium.make(ID, render_mode="rgb_array", seed=0)
    env.reset()
    before = env.render()
    for _ in range(10):
        env.step([1, 1])
    robot = [np.argwhere((frame == (0, 114, 178)).all(axis=2)).mean(axis=0) for frame in (before, env.render())]
    assert before.shape == (480, 480, 3) and 3 < np.linalg.norm(robot[0] - robot[1]) < 60


def test_the_native_vector_form_equals_gymnasiums_own():
    forms = [gymnasium.make_vec(ID, 60, mode, time_limit=12, goal="X,Y") for mode in (None, "sync")]
    assert isinstance(forms[0], khepera.GoalVectorEnv)
    np.testing.assert_equal(*[form.reset(seed=3) for form in forms])
    successes = 0
    for _ in range(300):
        actions = [as_action(env.unwrapped.seen) for env in forms[1].envs]
        ours, theirs = [form.step(np.array(actions)) for form in forms]
        np.testing.assert_equal(ours[:4], theirs[:4])
        np.testing.assert_equal(*[{key: list(values) for key, values in one[4].items()} for one in (ours, theirs)])
        successes += sum(ours[4].get("is_success", []))
    assert successes > 0
    np.testing.assert_equal(*[form.reset(options={"reset_mask": np.arange(60) % 2 == 0}) for form in forms])


def test_the_vector_form_lets_other_threads_run():
    envs, actions = gymnasium.make_vec(ID, 2000, seed=0), np.ones((2000, 2), np.float32)
    envs.reset()
    go, ran, interval = threading.Event(), [], sys.getswitchinterval()
    # The interpreter then never switches threads by itself.
    sys.setswitchinterval(1000)
    try:
        threading.Thread(target=lambda: ran.append(go.wait())).start()
        go.set()
        assert any(envs.step(actions) and ran for _ in range(100))
    finally:
        sys.setswitchinterval(interval)


def use_all_cores():
    envs = gymnasium.make_vec(ID, 100)
    envs.reset()
    envs.step(np.ones((100, 2)))
    khepera.evaluate("rcs", worlds="convex", episodes=4)


@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_a_forked_process_can_simulate():
    use_all_cores()
    child = multiprocessing.get_context("fork").Process(target=use_all_cores, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"world": "maze"}, "no option 'world'; give any of worlds"),
        ({"worlds": "nowhere"}, "one of three-box"),
        ({"worlds": "wall"}, "has no goal"),
        ({"desk": "oak"}, "give one of plain"),
        ({"faults": "lost"}, "no wire"),
        ({"tick": 50}, "from 1ms"),
        ({"time_limit": float("nan")}, "above 0"),
        ({"port": "tty"}, "live=True"),
    ],
)
def test_a_bad_option_is_named_with_its_cure(options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        gymnasium.make(ID, **options)


@pytest.mark.parametrize("action", [[0], [0, 0, 0], [[0, 0]], [np.nan, 0], [0, np.inf]])
def test_a_bad_action_is_refused_and_takes_no_step(action):
    env = khepera.GoalEnv(seed=0)
    env.reset()
    with pytest.raises(ValueError, match="give"):
        env.step(action)
    assert env.seen.tick == 0


def test_live_it_is_the_same_environment_and_reset_lifts_no_stop(desk, caplog):
    daemon = desk.daemon("--world lamp --goal 120,20")
    with gymnasium.make(ID, live=True, timeout=60, render_mode="rgb_array") as env:
        simulated = gymnasium.make(ID)
        assert (env.observation_space, env.action_space) == (simulated.observation_space, simulated.action_space)
        assert env.reset()[0].tolist() == env.unwrapped.seen.observation.tolist()
        assert env.render().shape == (480, 480, 3)
        desk.ok("stop")
        assert play(env, as_action)[1:] == (True, False, {"is_success": False, "hold": "stopped", "contacts": None})

        def resume():
            desk.eventually(lambda: "held (stopped)" in caplog.text)
            desk.ok("resume")

        (person := threading.Thread(target=resume)).start()
        env.reset()
        total, *_, info = play(env, as_action)
        person.join()
        assert info["is_success"] and total == pytest.approx(11, abs=0.2) and daemon.wait() == 0
        with pytest.raises(ConnectionError, match="--stay"):
            env.reset()


def test_a_live_episode_runs_out_of_time(desk):
    desk.daemon("--goal none")
    with gymnasium.make(ID, live=True, timeout=60, time_limit=0.5) as env:
        for _ in range(2):
            env.reset()
            first = env.unwrapped.seen.tick
            assert play(env, lambda _: [0.5, 0.5])[1:3] == (False, True) and env.unwrapped.seen.tick >= first + 10
