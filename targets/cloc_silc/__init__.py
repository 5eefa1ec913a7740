"""CLOC and SILC v3, over AES-128 and LED-80."""
