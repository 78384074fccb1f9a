"""The numbers that the paper prints. Its moving-average b is our −c."""

QUANTITIES = "a1", "a2", "c1", "c2", "fit_pct"
COEFFICIENTS = list(QUANTITIES[:4])
SIGNALS = {"position": "angle", "velocity": "velocity"}

TABLE = {"linear": "Table I", "switched": "Table II"}
SECTION = {"linear": "Sec. III", "switched": "Sec. IV"}
FIGURES = {"linear": (1, 2, 3, 4), "switched": (5, 6, 7, 8)}  # AIC, series, one spectrum, the mean

AVERAGE = {
    ("linear", "position"): (1.5953, -0.6433, 0.9722, 0.3302, 91.25),
    ("linear", "velocity"): (1.3211, -0.6129, 0.1152, -0.1343, 56.23),
    ("switched", "position"): (1.7284, -0.7569, 1.0523, 0.3983, 95.34),
    ("switched", "velocity"): (1.341, -0.525, 0.300, -0.021, 67.62),
}
SINGLE_RUN = {  # with the signs of the averages
    ("linear", "position"): (1.5931, -0.6410, 0.9631, 0.3296, 91.93),
    ("linear", "velocity"): (1.3208, -0.6133, 0.1125, -0.1319, 56.62),
    ("switched", "position"): (1.6777, -0.8019, 0.9637, 0.3425, 95.82),
    ("switched", "velocity"): (1.2910, -0.6413, 0.2881, -0.3834, 67.93),
}
SD = {"linear": (0.0451, 0.0437, 0.0660, 0.0549), "switched": (0.0512, 0.0519, 0.0822, 0.0638)}
INNOVATION_SD = {"linear": 0.000784, "switched": 0.000788}
MATRIX = {
    "linear": ((-12.046, 12.434), (-8.113, 7.776)),
    "switched": ((-11.487, 11.671), (-8.601, 8.435)),
}
EIGENVALUE = {"linear": -2.134 + 1.627j, "switched": -1.525 + 1.078j}
