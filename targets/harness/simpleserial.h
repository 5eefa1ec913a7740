/* SimpleSerial 2.1 frames: COBS stuffing around command, length, data and CRC-8. */
#ifndef HARNESS_SIMPLESERIAL_H
#define HARNESS_SIMPLESERIAL_H

#include <stddef.h>
#include <stdint.h>

#define SIMPLESERIAL_MAX_DATA 249

enum {
    SIMPLESERIAL_OK = 0,
    SIMPLESERIAL_UNKNOWN_COMMAND = 1,
    SIMPLESERIAL_BAD_CRC = 2,
    SIMPLESERIAL_BAD_LENGTH = 4,
    SIMPLESERIAL_UNEXPECTED_ZERO = 5
};

typedef struct {
    uint8_t stuffing, command, subcommand, length;
    uint8_t data[SIMPLESERIAL_MAX_DATA + 1]; /* and the CRC */
} simpleserial_request;

/* Reads up to the next zero byte, so that one bad frame gives exactly one error. Returns a status above. */
int simpleserial_receive(simpleserial_request *request);

void simpleserial_send(uint8_t command, const void *data, size_t length);

#endif
