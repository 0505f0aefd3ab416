# One tick. Lengths are mm and angles radians, in the frame of the start pose.
uint64 tick
uint64 time_ns
# Raw replies. Each holds zeros unless its has_ flag is set.
bool has_counters
bool has_light
bool has_speeds
bool has_proximity
int32[2] counters
uint16[] light
int8[2] speeds
uint16[] proximity
# 0 controller, 1 manual, 2 held
uint8 helm
int8[2] manual_speeds
float32[] gaps_mm
# Until the sensors have learned their floors, the gaps err on the near side.
bool floors_learned
float32 x_mm
float32 y_mm
float32 heading
bool has_goal
float32[2] goal_mm
float32 goal_bearing
float32 goal_distance_mm
uint16 codified
# What decided: 1 is a rule, whose place from 0 is the detail; 3 is the memory units.
uint8 reason
uint16 reason_detail
int8[2] command
bool tripped
bool acknowledged
uint32 late_us
uint32 command_us
uint32 busy_us
# Ticks just before this one that ran with the robot at rest, and are not in the log.
uint32 left_out
# The rest of what the estimator gave. Freshness: 0 fresh, 1 one proximity reply missed, 2 stale.
uint8 freshness
# 0 none, 1 blind, 2 a stuck sensor, 3 stalled, 4 slipping, 5 miswired, 6 an edge; and which sensor or miswiring.
uint8 trouble
uint8[2] trouble_detail
# One bit for each sensor that is not used.
uint16 faulty_proximity
uint16 faulty_light
# How much further obstacles have proved to be than the profile says, and how often that was measured.
float32 stretch
uint8 stretches
float32 pose_doubt_mm
float32 rotation
float32 path_mm
float32 wheel_travel_mm
float32 uncounted_mm
int8[2] wheel_speeds
bool has_lamp
bool lamp_local
# That it is close by: 0 lacking, 1 awaits a turn, 2 a rest, 3 a second swing, 4 complete.
uint8 lamp_evidence
float32[2] lamp_mm
float32 lamp_nearest_mm
float32 lamp_furthest_mm
float32 lamp_power
# The rest of what the mission gave.
float32 goal_doubt_mm
float32 goal_aim
# 0 under way, 1 searching, 2 leaving, 3 arrived, 4 no lamp, 5 no progress, 6 lost, 7 checking, 8 gauging, 9 roaming
uint8 standing
int8[2] mission_speeds
# What the policy wanted.
int8[2] wanted
uint8 policy_reason
uint16 policy_reason_detail
bool dead_end
# What the shield did: 0 nothing, 1 capped, 2 slowed, 3 blocked, 4 stopped, 5 unwinding, 6 cable wound, 7 stopped at an edge,
# 8 kept from a known edge, 9 kept from reversing onto unseen floor.
uint8 restraint
# What an outside program answered within this tick.
bool has_answer
int8[2] answer
# What a learning controller has just failed at: 0 nothing, 1 a bump, 2 a lost wall.
uint8 failure
# The rule that decided: the bits that its condition tests, their values, and its message.
bool has_rule
uint32[3] rule
float32 rule_strength
# The goals in the whole run that the robot has reached and driven on from.
uint32 waypoints
# The raw readings of any sensors that face the floor, and whether one of them shows none.
uint16[] ground
bool may_be_at_edge
