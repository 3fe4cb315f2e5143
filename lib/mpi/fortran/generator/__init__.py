# SPDX-License-Identifier: MIT
"""Makes the Fortran bindings from mpi.api and mpi.h. Read routines.py first."""
