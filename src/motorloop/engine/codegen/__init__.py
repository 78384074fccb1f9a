"""From the stepper's graphs to machine code, by way of LLVM's assembly language.

Every operation is written on vectors with a lane for each trial, so a kernel cannot silently stop
being vectorised.
"""
