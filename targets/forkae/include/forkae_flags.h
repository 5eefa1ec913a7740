/* The flags that tell the blocks of an operation apart in the tweak. */
#ifndef FORKAE_FLAGS_H
#define FORKAE_FLAGS_H

/* PAEF and RPAEF: the top three bits of the counter field, ORed together. */
enum { PAEF_AD = 0, PAEF_MESSAGE = 4, PAEF_LAST_FULL = 1, PAEF_LAST_SHORT = 3 };

/* SAEF: the last byte of the tweak. A short last block adds SAEF_SHORT, the first call SAEF_FIRST. */
enum {
    SAEF_AD = 0,
    SAEF_MESSAGE = 1,
    SAEF_LAST_AD = 2,
    SAEF_LAST_MESSAGE = 4,
    SAEF_LAST_AD_NO_MESSAGE = 6,
    SAEF_SHORT = 1,
    SAEF_FIRST = 8,
};

#endif
