/* The firmware's main loop. docs/protocol.md describes the commands. */
#include <string.h>

#include "hal.h"
#include "operation.h"
#include "simpleserial.h"

#define SIMPLESERIAL_VERSION 3 /* stands for 2.1 */
#define PROTOCOL_VERSION 1
#define OFFSET_BYTES 4

enum { STEP_RESET = 1, STEP_SHARE = 2, STEP_EXECUTE = 4, STEP_COMBINE = 8 };

static simpleserial_request request __attribute__((aligned(4)));
static hal_features features;

/* Every board is little-endian, like the protocol. */
static uint32_t request_word(size_t index)
{
    uint32_t word;
    __builtin_memcpy(&word, request.data + sizeof word * index, sizeof word);
    return word;
}

static int reply(const void *data, size_t length)
{
    if (length) /* the ChipWhisperer library misreads an empty data frame */
        simpleserial_send('r', data, length);
    return HARNESS_OK;
}

static int identify(void)
{
    request.data[0] = PROTOCOL_VERSION;
    request.data[1] = features.counter;
    request.data[2] = features.external_clock;
    memcpy(request.data + 3, harness_identity, HARNESS_IDENTITY_BYTES);
    return reply(request.data, 3 + HARNESS_IDENTITY_BYTES);
}

/* Returns where `bytes` bytes at the request's offset lie in the request's buffer, or NULL. */
static uint8_t *locate(size_t bytes)
{
    if (request.subcommand >= HARNESS_BUFFERS)
        return NULL;
    const harness_buffer *buffer = &harness.buffers[request.subcommand];
    uint32_t offset = request_word(0);
    return buffer->start && offset <= buffer->bytes && bytes <= buffer->bytes - offset ? buffer->start + offset : NULL;
}

static int load(void)
{
    size_t bytes = request.length - (size_t)OFFSET_BYTES;
    uint8_t *destination = locate(bytes);
    if (!destination)
        return HARNESS_OUT_OF_RANGE;
    memcpy(destination, request.data + OFFSET_BYTES, bytes);
    return HARNESS_OK;
}

static int fetch(void)
{
    size_t bytes = request.data[OFFSET_BYTES];
    const uint8_t *source = locate(bytes);
    return source && bytes <= SIMPLESERIAL_MAX_DATA ? reply(source, bytes) : HARNESS_OUT_OF_RANGE;
}

static int run(uint8_t steps)
{
    if (steps & STEP_RESET)
        harness_reset();
    if (steps & STEP_SHARE)
        harness_share();
    if (steps & STEP_EXECUTE)
        harness_execute();
    if (steps & STEP_COMBINE)
        harness_combine();
    const uint32_t outcome[] = {
        (uint32_t)harness.result,
        harness.output_bytes >> 32 ? UINT32_MAX : (uint32_t)harness.output_bytes,
        harness.cycles,
        (uint32_t)(harness.next_mask - harness.buffers[HARNESS_MASKS].start),
    };
    reply(outcome, sizeof outcome);
    return harness_check_guards();
}

static int serve(void)
{
    /* Each command's data length; -1 admits any. Those from 'l' on need an operation to be set up. */
    static const char commands[] = {'v', 'w', 'a', 'i', 'f', 's', 'l', 'o', 'x'};
    static const int8_t lengths[sizeof commands] = {0, 0, -1, 0, 0, 12, -1, OFFSET_BYTES + 1, 0};
    static const uint8_t version = SIMPLESERIAL_VERSION;

    size_t index = 0;
    while (commands[index] != request.command)
        if (++index == sizeof commands)
            return SIMPLESERIAL_UNKNOWN_COMMAND;
    if (lengths[index] >= 0 && lengths[index] != request.length)
        return SIMPLESERIAL_BAD_LENGTH;

    switch (request.command) {
    case 'v':
        return reply(&version, 1);
    case 'w':
        return reply(commands, sizeof commands);
    case 'a':
        return reply(request.data, request.length);
    case 'i':
        return identify();
    case 'f':
        return hal_set_wait_states(request.subcommand) ? HARNESS_UNSUPPORTED : HARNESS_OK;
    case 's':
        return harness_set_up(request.subcommand, request_word(0), request_word(1), request_word(2));
    }
    if (!harness.heap_start)
        return HARNESS_NOT_SET_UP;
    if (request.command == 'x')
        return run(request.subcommand);
    if (request.length < OFFSET_BYTES)
        return SIMPLESERIAL_BAD_LENGTH;
    return request.command == 'l' ? load() : fetch();
}

int main(void)
{
    features = hal_init();
    for (;;) {
        uint8_t status = (uint8_t)simpleserial_receive(&request);
        if (status == SIMPLESERIAL_OK)
            status = (uint8_t)serve();
        simpleserial_send('e', &status, 1);
    }
}
