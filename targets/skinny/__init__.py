"""The SKINNY round and tweakey schedule, which ForkAE, Romulus and SKINNY-AEAD share."""
