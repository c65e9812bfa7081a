"""What every Numba kernel stands on: the compiler options, the cache, and machine-level reads.

Kernels allocate nothing and keep no reference counts: Python hands them every array that they fill. They compute in
int64 throughout, because a branch that merges int64 with uint64 gives a float, and they return codes, never raise.
"""
