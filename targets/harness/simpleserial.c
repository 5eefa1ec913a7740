#include "simpleserial.h"

#include "hal.h"

#define CRC_POLYNOMIAL 0x4D
#define REQUEST_OVERHEAD 5 /* stuffing, command, subcommand, length, CRC */

static uint8_t crc_update(uint8_t crc, const uint8_t *bytes, size_t length)
{
    while (length--) {
        crc ^= *bytes++;
        for (int bit = 0; bit < 8; bit++)
            crc = (uint8_t)(crc << 1 ^ (crc >> 7) * CRC_POLYNOMIAL);
    }
    return crc;
}

int simpleserial_receive(simpleserial_request *request)
{
    uint8_t *frame = (uint8_t *)request;
    size_t length = 0;
    for (uint8_t byte; (byte = hal_read_byte()) != 0; length++)
        if (length < sizeof *request)
            frame[length] = byte;
    if (length > sizeof *request)
        return SIMPLESERIAL_BAD_LENGTH;

    size_t zero = 0;
    while (zero < length) {
        size_t distance = frame[zero];
        frame[zero] = 0;
        zero += distance;
    }
    if (zero != length || length < REQUEST_OVERHEAD)
        return SIMPLESERIAL_UNEXPECTED_ZERO;
    if (request->length != length - REQUEST_OVERHEAD)
        return SIMPLESERIAL_BAD_LENGTH;
    return crc_update(0, frame + 1, length - 1) ? SIMPLESERIAL_BAD_CRC : SIMPLESERIAL_OK;
}

/* A reply is stuffed as it is sent, to spare a second buffer. */
typedef struct {
    uint8_t header[2], crc;
    const uint8_t *data;
} reply;

static uint8_t reply_byte(const reply *frame, size_t position)
{
    if (position < sizeof frame->header)
        return frame->header[position];
    position -= sizeof frame->header;
    return position < frame->header[1] ? frame->data[position] : frame->crc;
}

void simpleserial_send(uint8_t command, const void *data, size_t length)
{
    reply frame = {{command, (uint8_t)length}, 0, data};
    frame.crc = crc_update(crc_update(0, frame.header, sizeof frame.header), data, length);

    const size_t end = length + sizeof frame.header + 1;
    for (size_t position = 0; position <= end; position++) {
        size_t zero = position;
        while (zero < end && reply_byte(&frame, zero))
            zero++;
        hal_write_byte((uint8_t)(zero - position + 1));
        for (; position < zero; position++)
            hal_write_byte(reply_byte(&frame, position));
    }
    hal_write_byte(0);
}
