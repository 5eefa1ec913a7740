"""One folder per cipher family: C and assembly, a manifest and a Python model."""
