"""The Gymnasium environment "khepera/Goal-v0": reach the lamp, behind the same shield as on the robot."""

import warnings
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray
from typing_extensions import Unpack

from ._native import Body, Live, Seen, Simulation, Simulations
from .client import StrPath, script_name
from .tasks import TaskOptions, load_tasks

Floats = NDArray[np.float32]
Info = dict[str, Any]

_FOR_TRAINING: TaskOptions = {"worlds": "convex", "desk": "varied"}
_RENDERING: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 20}


def _spaces(body: Body) -> tuple[gymnasium.Space[Any], gymnasium.Space[Any]]:
    return Box(-1.0, 1.0, (body.observation_size,), np.float32), Box(-1.0, 1.0, (2,), np.float32)


def _checked(render_mode: str | None) -> str | None:
    if render_mode not in (None, "rgb_array"):
        raise ValueError(f'render_mode is {render_mode!r}; give "rgb_array" or None')
    return render_mode


def _any_seed(random: np.random.Generator) -> int:
    return int(random.integers(2**63))


class GoalEnv(gymnasium.Env[Floats, ArrayLike]):
    """One robot, simulated or live. A step is a tick.

    An action is the left and the right wheel's speed, from -1 to 1 of the top speed. An observation has, in order:
    each sensor's nearness and then each sensor's brightness, from 0 to 1; 1 if the goal is known; the cosine and
    the sine of the bearing to steer for; the goal's distance in metres, up to 1; the two measured speeds; and 1 if
    the bumper blocked the last action.

    The reward is 1 for each 100 mm nearer to the goal, 10 for reaching it, and -1 for each second spent blocked.
    An episode terminates when the robot is held, as it is on arrival, and is truncated at the time limit. Its last
    info has `is_success`, `hold` and `contacts`. A simulation judges by the true pose, and a live robot by its own
    beliefs, with `contacts` None.

    Args:
        seed: For the first `reset`, if that is given none.
        live: Drive the robot of a daemon that was started with `khepera run --controller external`.
        name, socket, port, timeout: For a live robot, as in `khepera.connect`.
        options: See `khepera.tasks.TaskOptions`. By default, "convex" worlds on "varied" desks. Of these,
            a live robot takes only `time_limit`.
    """

    metadata = _RENDERING

    def __init__(
        self,
        *,
        seed: int | None = None,
        render_mode: str | None = None,
        live: bool = False,
        name: str | None = None,
        socket: StrPath | None = None,
        port: StrPath | None = None,
        timeout: float = 5.0,
        **options: Unpack[TaskOptions],
    ) -> None:
        self.render_mode = _checked(render_mode)
        tasks = load_tasks(options, _FOR_TRAINING)
        self._robot: Live | Simulation
        if live:
            if unused := sorted(options.keys() - {"time_limit"}):
                warnings.warn(f"a live robot is as its daemon was started, so these do nothing: {unused}", stacklevel=2)
            self._robot = Live(name or script_name(), socket, port, timeout, tasks.time_limit)
        elif socket or port:
            raise ValueError("socket and port are for the daemon's robot; add live=True, or leave them out")
        else:
            self._robot = Simulation(tasks)
        self.body = self._robot.body
        self.observation_space, self.action_space = _spaces(self.body)
        self.metadata = _RENDERING | {"render_fps": 1 / self.body.tick_seconds}
        self._first_seed = _any_seed(self.np_random) if seed is None else seed
        self._has_begun = False

    @property
    def seen(self) -> Seen:
        """The last tick, as `khepera.connect` gives it."""
        return self._robot.seen

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        """Begins an episode. A live robot that is held waits here for `khepera resume`."""
        if seed is None and not self._has_begun:
            seed = self._first_seed
        super().reset(seed=seed)
        self._has_begun = True
        return self._robot.reset(seed), {}

    def step(self, action: ArrayLike) -> tuple[Floats, float, bool, bool, Info]:
        """Lets one tick pass."""
        return self._robot.step(action)

    def render(self) -> Any:
        """The view from above, as an RGB array."""
        return self._robot.render() if self.render_mode else None

    def close(self) -> None:
        """Lets go of a live robot, whose wheels then stop."""
        self._robot.close()


class GoalVectorEnv(VectorEnv[Floats, ArrayLike, NDArray[Any]]):
    """Many simulated robots, stepped on all cores without the GIL.

    Robot `i` is a `GoalEnv` with the seed plus `i`. One whose episode has ended begins the next at the following step.
    """

    metadata = _RENDERING | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        *,
        seed: int | None = None,
        render_mode: str | None = None,
        live: bool = False,
        **options: Unpack[TaskOptions],
    ) -> None:
        if live:
            raise ValueError("a live robot is one environment; use gymnasium.make")
        tasks = load_tasks(options, _FOR_TRAINING)
        self.num_envs, self.render_mode, self.body = num_envs, _checked(render_mode), tasks.body
        self._robots = Simulations(tasks, num_envs)
        self.single_observation_space, self.single_action_space = _spaces(self.body)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.metadata = self.metadata | {"render_fps": 1 / self.body.tick_seconds}
        self._first_seed = _any_seed(self.np_random) if seed is None else seed

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Floats, Info]:
        """Begins an episode for each robot, or for those that `options["reset_mask"]` marks."""
        if isinstance(seed, int):
            super().reset(seed=seed)
            seed = range(seed, seed + self.num_envs)
        chosen = (options or {}).get("reset_mask", [True] * self.num_envs)
        seeds = list([None] * self.num_envs if seed is None else seed)
        return self._robots.reset(seeds, [bool(flag) for flag in chosen], self._first_seed), {}

    def step(self, actions: ArrayLike) -> tuple[Floats, NDArray[Any], NDArray[Any], NDArray[Any], Info]:
        """Lets one tick pass for each robot."""
        return self._robots.step(actions)

    def render(self) -> Any:
        """A tuple with each robot's view from above."""
        return tuple(self._robots.render()) if self.render_mode else None
