"""AES-128, with CMAC and CCM."""
