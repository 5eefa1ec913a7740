"""Object files as assembly that can be changed and assembled again."""
