"""ForkAE: the ForkSkinny forkcipher and its modes."""
