"""Where and why a build leaks."""
