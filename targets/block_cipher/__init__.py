"""The frame that plain block ciphers share."""
