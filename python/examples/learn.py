"""Learns a small neural network in the simulator, by an evolution strategy, and then runs it on the robot.

To try it:

    python learn.py train policy.npy
    khepera run --emulate --controller external &
    python learn.py live policy.npy
"""

import argparse
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

import khepera

Array = NDArray[np.floating[Any]]

HIDDEN = 8
PAIRS, TASKS, STEPS = 32, 8, 500
NOISE, LEARNING_RATE = 0.15, 0.4


def act(weights: Array, observations: Array) -> Array:
    """Leading axes are kept, so many networks can each drive many robots in one call."""
    first, bias, second = weights[..., :-3, :], weights[..., -3:-2, :], weights[..., -2:, :]
    return np.tanh(np.tanh(observations @ first + bias) @ second.swapaxes(-1, -2))


def train(generations: int, seed: int) -> Array:
    """Each generation tries pairs of opposite changes on the same tasks, and moves towards the better of each pair."""
    random = np.random.default_rng(seed)
    envs = gymnasium.make_vec("khepera/Goal-v0", num_envs=2 * PAIRS * TASKS)
    assert envs.single_observation_space.shape
    weights = random.normal(0, 0.1, (envs.single_observation_space.shape[0] + 3, HIDDEN))
    for generation in range(generations):
        changes = random.standard_normal((PAIRS, *weights.shape))
        tried = (weights + NOISE * np.concatenate([changes, -changes])).astype(np.float32)
        seeds: Any = random.integers(2**32, size=TASKS).tolist() * len(tried)
        observations, _ = envs.reset(seed=seeds)
        returns, running = np.zeros(envs.num_envs), np.ones(envs.num_envs, bool)
        for step in range(STEPS):
            actions = act(tried, observations.reshape(len(tried), TASKS, -1))
            observations, rewards, terminated, _, _ = envs.step(actions.reshape(-1, 2))
            returns += 0.999**step * rewards * running
            running &= ~terminated
        plus, minus = returns.reshape(2, PAIRS, TASKS).mean(axis=2)
        advantage = (plus - minus) / ((plus - minus).std() + 1e-9)
        weights += LEARNING_RATE * (1 - generation / generations) * np.tensordot(advantage, changes, 1) / PAIRS
        if generation % 20 == 0:
            print(f"generation {generation} of {generations}: mean return {returns.mean():.1f}", flush=True)
    return weights


def score(weights: Array, episodes: int) -> khepera.Scores:
    def learned(seen: khepera.Seen) -> Array:
        speeds: Array = seen.body.top_speed_mm_s * act(weights, seen.observation)[0]
        return speeds

    return khepera.evaluate(learned, "rcs", worlds="convex", episodes=episodes)


def run_live(weights: Array) -> dict[str, Any]:
    with gymnasium.make("khepera/Goal-v0", live=True) as env:
        observation, info = env.reset()
        terminated = truncated = False
        while not (terminated or truncated):
            observation, _, terminated, truncated, info = env.step(act(weights, observation)[0])
    return info


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["train", "live"])
    parser.add_argument("file")
    parser.add_argument("--generations", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.mode == "train":
        weights = train(args.generations, args.seed)
        np.save(args.file, weights)
        print(score(weights, episodes=500))
    else:
        print(run_live(np.load(args.file)))
