uint64 time_ns
# fault, state, guardian, freeze, sleep, sensor, advice, program, loss, end,
# goal, waypoint, episode, failure, controller or rebase
string kind
string text
# For a controller, its whole file. For a fault or a state, which sort it is, if that is known.
# For the end, the name of its cause.
string data
