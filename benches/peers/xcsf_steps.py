"""XCSF's learning steps a second, with 20-bit ternary conditions and 16 actions."""
import sys
import time

import numpy
import xcsf

STEPS = 20_000
system = xcsf.XCS(
    x_dim=20, y_dim=1, n_actions=16, pop_size=int(sys.argv[1]), omp_num_threads=1, random_state=1,
    condition={"type": "ternary", "args": {"bits": 1, "p_dontcare": 0.4}},
    action={"type": "integer"}, prediction={"type": "constant"},
)
# The robot's own inputs, one number a line.
with open(sys.argv[2]) as lines:
    inputs = [numpy.array([float(bit) for bit in f"{int(line):020b}"]) for line in lines][:STEPS]
began = time.perf_counter()
for state in inputs:
    system.init_trial()
    system.init_step()
    action = system.decision(state, True)
    system.update(float(action == 5), True)
    system.end_step()
    system.end_trial()
print(len(inputs) / (time.perf_counter() - began))
