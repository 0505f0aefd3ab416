import learn
import pytest
from braitenberg import vehicle

import khepera


def test_a_built_in_controller_scores_as_on_the_command_line(desk):
    scores = khepera.evaluate("rcs", worlds=["convex", "maze"], episodes=20, seed=4)
    assert scores["rcs"] == desk.json("eval rcs --worlds convex,maze --episodes 20 --seed 4")


def test_a_function_is_scored_beside_it():
    scores = khepera.evaluate(vehicle, lambda _: (0, 0), "rcs", worlds="convex", episodes=20, time_limit=60)
    rates = {name: score["goal_rate"] for name, [score] in scores.items()}
    assert rates["<lambda>"] == 0 and min(rates["vehicle"], rates["rcs"]) > 0.5
    assert [line.split()[0] for line in str(scores).splitlines()] == ["controller", "vehicle", "<lambda>", "rcs"]


def test_no_environment_trains_on_the_tasks_that_are_scored():
    scored, env = [], khepera.GoalEnv(desk="unseen", goal="X,Y")

    def note(seen):
        scored.append(seen.goal)
        return 0, 0

    khepera.evaluate(note, worlds="convex", goal="X,Y", episodes=20, time_limit=0.05)
    trained = [env.reset(seed=0 if count == 0 else None) and env.seen.goal for count in range(20)]
    assert len({*scored, *trained}) == 40


@pytest.mark.parametrize(
    ("controller", "error", "words"),
    [
        (lambda _: None, TypeError, "returned None; return"),
        (lambda _: (float("nan"), 0), ValueError, "finite"),
        (lambda _: 1 / 0, ZeroDivisionError, "zero"),
        ("nobody", ValueError, "one of rcs"),
    ],
)
def test_a_broken_controller_is_an_error_and_no_score(controller, error, words):
    with pytest.raises(error, match=words):
        khepera.evaluate(controller)


def test_the_example_learns_and_its_policy_runs_live(desk):
    weights = learn.train(generations=60, seed=0)
    assert learn.score(weights, episodes=40)["learned"][0]["goal_rate"] > 0.5
    desk.daemon("--world lamp")
    assert learn.run_live(weights)["is_success"]
