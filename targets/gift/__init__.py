"""GIFT-128 and GIFT-COFB."""
