"""The one stepper, and the means by which parts written in plain Python are compiled into it."""
