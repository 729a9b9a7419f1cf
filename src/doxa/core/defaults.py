"""The papers' parameter values, which every interface uses as its defaults, and the limits on choices."""

# Bu and Melatos
TRUTH = 0.6
PARTISAN_BIAS = 0.3
LEARNING_RATE = 0.25
BINS = 21

# Brody and Meier
STRENGTH = 1.5
DECAY = 4.0
FREQUENCY = 4.0
SHARES = {"Yes": 49.5, "No": 50.5}
RATE = 0.3
ELECTORATE_RATE = 0.2

PEER_PRESSURE = 20.0

MAX_BINS = 1024
RANDOM_PRIORS = ("gaussian", "uniform")
AGENT_ORDERS = ("random", "degree")
NULL_MODELS = ("degrees", "blocks", "edges")
QUIET_RULES = ("step", "anchored")
REWIRING_ACTIONS = ("rewire", "flip")
REWIRING_TOLERANCE = 0.1
REWIRING_PROBABILITY = 0.5
